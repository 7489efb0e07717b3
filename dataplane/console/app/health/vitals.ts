/** The node's running totals, as rates and percentiles from one poll to the next. */

import { Store } from '../parts/store';

type Latency = 'acknowledge' | 'flush' | 'session';

/** Microseconds, in rising order, and how often each was seen. */
type Histogram = [number, number][];

export interface Vitals {
  uptimeMs: number;
  accepting: boolean;
  failing: number;
  damage: number;
  quarantined: number;
  memoryBytes: number;
  flowFilesTransferred: number;
  bytesTransferred: number;
  flowFilesQueued: number;
  bytesQueued: number;
  shards: { cpuNs: number | null; sessions: number; journalBytes: number; residentBytes: number; handedOver: number }[];
  latencies: Record<Latency, Histogram>;
}

export interface Sample {
  time: number;
  files: number;
  bytes: number;
  queued: number;
  shards: { cpuPercent?: number; sessions: number; journalBytes: number; handedOver: number }[];
  /** In milliseconds, for each of the quantiles. There are none if nothing was timed. */
  latencies: Record<Latency, number[]>;
}

export const QUANTILES = [0.5, 0.9, 0.99];

/** They outlast the page that shows them. */
export const samples = new Store<Sample[]>([]);

const KEPT_MS = 10 * 60_000;

let previous: Vitals | undefined;

export function record(now: Vitals): void {
  const [before, time] = [previous, Date.now()];
  previous = now;
  if (!before || now.uptimeMs <= before.uptimeMs) return;
  const rate = (total: number, earlier = 0): number =>
    (Math.max(0, total - earlier) * 1000) / (now.uptimeMs - before.uptimeMs);
  const spread = (name: Latency): number[] => quantiles(now.latencies[name], before.latencies[name]);
  const sample: Sample = {
    time,
    files: rate(now.flowFilesTransferred, before.flowFilesTransferred),
    bytes: rate(now.bytesTransferred, before.bytesTransferred),
    queued: now.flowFilesQueued,
    shards: now.shards.map((shard, place) => {
      const was = before.shards[place];
      return {
        cpuPercent: shard.cpuNs === null ? undefined : Math.min(100, rate(shard.cpuNs, was?.cpuNs ?? 0) / 1e7),
        sessions: rate(shard.sessions, was?.sessions),
        journalBytes: rate(shard.journalBytes, was?.journalBytes),
        handedOver: rate(shard.handedOver, was?.handedOver),
      };
    }),
    latencies: { acknowledge: spread('acknowledge'), flush: spread('flush'), session: spread('session') },
  };
  samples.set([...samples.value.filter((it) => it.time > time - KEPT_MS), sample]);
}

function quantiles(now: Histogram, before: Histogram): number[] {
  const earlier = new Map(before);
  let total = 0;
  const running = now.map(([micros, seen]) => [micros, (total += seen - (earlier.get(micros) ?? 0))] as const);
  return total > 0 ? QUANTILES.map((share) => (running.find(([, sum]) => sum >= share * total)?.[0] ?? 0) / 1000) : [];
}
