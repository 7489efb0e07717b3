/** Changes to the flow, one at a time, and undoing those that this page made. */

import { Store } from '../parts/store';
import { get, Refusal, send, url } from './client';
import { refresh } from './queries';
import type { Entity, Kind, Revision } from './types';

interface Step {
  label: string;
  /** The version of the flow that taking this step brings back. */
  version: number;
}

export interface Trail {
  undo: Step[];
  redo: Step[];
}

const NONE: Trail = { undo: [], redo: [] };

export const trail = new Store(NONE);

/** The version that this page's last change made. */
let head: number | undefined;
let queue: Promise<unknown> = Promise.resolve();

const versions = (): Promise<{ current: number; undo: number | null }> => get('/penstock/versions');

function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const outcome = queue.then(work).finally(refresh);
  queue = outcome.catch(() => undefined);
  return outcome;
}

/** An undo brings back the whole flow, so the trail ends at any edit that came from elsewhere. */
export function edit<T>(label: string, work: () => Promise<T>): Promise<T> {
  return inTurn(async () => {
    const before = (await versions()).current;
    const outcome = await work();
    const after = await versions().catch(() => undefined);
    if (after?.current !== before) {
      const earlier = head === before ? trail.value.undo : [];
      trail.set(after?.undo === before ? { undo: [...earlier, { label, version: before }], redo: [] } : NONE);
      head = after?.current;
    }
    return outcome;
  });
}

/** Gives the label of the step that it took, if there was one. */
export function travel(direction: keyof Trail): Promise<string | undefined> {
  return inTurn(async () => {
    const [step, from, back] = [trail.value[direction].at(-1), head, direction === 'undo' ? 'redo' : 'undo'] as const;
    if (!step || from === undefined) return undefined;
    if ((await versions()).current !== from) {
      trail.set(NONE);
      throw new Refusal(409, `Someone else has changed the flow since, so there is nothing to ${direction}.`);
    }
    head = (await send<{ current: number }>('POST', '/penstock/undo', { version: step.version, from })).current;
    const [left, gained] = [trail.value[direction].slice(0, -1), [...trail.value[back], { ...step, version: from }]];
    trail.set({ ...NONE, [direction]: left, [back]: gained });
    return step.label;
  });
}

export const pathOf = (kind: Kind, id: string): string => url`/${kind}/${id}`;

/** With no client id, a revision that is stale is always refused. */
export const seen = (entity: { revision: Revision }): Revision => ({ version: entity.revision.version });

export function create<T = Entity>(label: string, path: string, component: object): Promise<T> {
  return edit(label, () => send<T>('POST', path, { revision: { version: 0 }, component }));
}

export function remove(label: string, path: string, entity: { revision: Revision }): Promise<unknown> {
  return edit(label, () => send('DELETE', `${path}?version=${entity.revision.version}`));
}

export function setState(kind: Kind, id: string, state: string): Promise<unknown> {
  return edit('Change state', async () => {
    const revision = seen(await get<Entity>(pathOf(kind, id)));
    return send('PUT', `${pathOf(kind, id)}/run-status`, { revision, state });
  });
}
