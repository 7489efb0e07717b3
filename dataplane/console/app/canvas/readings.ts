/** Live figures. Each element watches its own, so a second in which it did nothing does not draw it again. */

import { replaceEqualDeep } from '@tanstack/react-query';
import { useEffect, useRef, useSyncExternalStore } from 'react';
import type { Bulletin } from '../api/types';
import { Store } from '../parts/store';

const TOTALS = [
  'flowFilesIn',
  'bytesIn',
  'flowFilesOut',
  'bytesOut',
  'flowFilesSent',
  'bytesSent',
  'flowFilesReceived',
  'bytesReceived',
  'tasksDurationNanos',
] as const;

export type Total = (typeof TOTALS)[number];

type Figures = Partial<Record<Total | 'flowFilesQueued' | 'bytesQueued' | 'percentFull', number>> & {
  bulletins?: Bulletin[];
};

export interface Live {
  uptimeMs: number;
  /** How many nodes the figures are summed over. */
  nodes: number;
  version: number;
  unplaced: string[];
  figures: Record<string, Figures>;
}

export interface Reading extends Figures {
  /** For each second, over the last few. */
  rates: Partial<Record<Total, number>>;
}

const IDLE: Reading = { rates: {} };
const WINDOW_MS = 5500;

export const readings = new Store<Record<string, Reading>>({});

export function useReading(id: string): Reading {
  return useSyncExternalStore(readings.subscribe, () => readings.value[id] ?? IDLE);
}

export function useReadingsOf(live: Live | undefined): void {
  const recent = useRef<Live[]>([]);
  useEffect(() => {
    if (!live) return;
    const isRecent = (it: Live): boolean =>
      it.nodes === live.nodes && it.uptimeMs < live.uptimeMs && it.uptimeMs > live.uptimeMs - WINDOW_MS;
    recent.current = [...recent.current.filter(isRecent), live];
    const first = recent.current[0] ?? live;
    const seconds = (live.uptimeMs - first.uptimeMs) / 1000 || Infinity;
    const read = (id: string, now: Figures): Reading => {
      const rate = (total: Total): number =>
        Math.max(0, (now[total] ?? 0) - (first.figures[id]?.[total] ?? 0)) / seconds;
      return { ...now, rates: Object.fromEntries(TOTALS.map((total) => [total, rate(total)])) };
    };
    const next = Object.fromEntries(Object.entries(live.figures).map(([id, now]) => [id, read(id, now)]));
    readings.set(replaceEqualDeep(readings.value, next));
  }, [live]);
}
