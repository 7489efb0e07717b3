import { createContext, useContext } from 'react';
import type { Canvas, Point } from '../api/types';
import type { Graph } from './graph';
import type { Layout } from './layout';

/** What commands know of the open canvas, and what they can do to it. */
export interface Scene extends Graph {
  group: Canvas['processGroupFlow'];
  canWrite: boolean;
  /** Where something new goes if the user has pointed nowhere. */
  spot: () => Point;
  /** It may come before the elements do. */
  select: (ids: string[]) => void;
  fit: () => void;
  /** Stores these, and with them the positions that until now only this page had worked out. */
  saveLayout: (label: string, layout: Layout) => Promise<unknown>;
}

/** It gives the latest, so that those who use it need not be drawn again when that changes. */
export const SceneContext = createContext<() => Scene>(() => {
  throw new Error('No canvas is open.');
});

export const useScene = (): (() => Scene) => useContext(SceneContext);

export const selectionPath = (scene: Scene, verb: string): string =>
  `/penstock/process-groups/${scene.group.id}/selection/${verb}`;
