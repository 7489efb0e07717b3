/** Starting and stopping. What is not chosen goes on as it was. */

import { Ban, CirclePower, Play, Square, StepForward } from 'lucide-react';
import { send, url } from '../api/client';
import { edit, pathOf, seen } from '../api/edits';
import { canvasPath } from '../api/queries';
import { plural } from '../parts/format';
import type { Offer } from '../parts/menu';
import { notify } from '../parts/notices';
import type { Element } from './graph';
import { statusOf } from './status';

/** Gives how many it switched. */
async function switchGroup(group: string, state: string, chosen: Element[] = []): Promise<number> {
  const components = Object.fromEntries(chosen.map(({ entity }) => [entity.id, seen(entity)]));
  return Object.keys((await send<{ components: object }>('PUT', canvasPath(group), { state, components })).components)
    .length;
}

/** As in NiFi, a group's services are enabled apart from its processors, and its remote ports are left alone. */
export async function switchAll(group: string, state: string): Promise<void> {
  const switched = await edit('Change state', () => switchGroup(group, state));
  const verb = state === 'RUNNING' ? 'Started' : 'Stopped';
  notify(
    switched
      ? `${verb} ${plural(switched, 'component')}`
      : state === 'RUNNING'
        ? 'Nothing here is both stopped and valid'
        : 'Nothing here is running',
  );
}

export const enableServices = (group: string): Promise<unknown> =>
  edit('Enable services', () =>
    send('PUT', url`/flow/process-groups/${group}/controller-services`, { state: 'ENABLED' }),
  );

export function runCommands(group: string, selection: Element[]): Offer[] {
  const allowed = selection.filter(({ entity }) => entity.operatePermissions.canWrite);
  const having = (...statuses: string[]): Element[] =>
    allowed.filter(({ entity }) => {
      const inside = { Running: entity.runningCount, Stopped: entity.stoppedCount } as Record<
        string,
        number | undefined
      >;
      const isHeldUp = entity.component?.state === 'RUNNING' && statuses.includes('Running');
      return isHeldUp || statuses.some((status) => statusOf(entity) === status || inside[status]);
    });
  const one = ({ kind, entity }: Element, state: string): Promise<unknown> =>
    send('PUT', `${pathOf(kind, entity.id)}/run-status`, { revision: seen(entity), state });
  const isLocal = ({ kind }: Element): boolean => !kind.endsWith('process-groups');
  const change = (chosen: Element[], state: string): Promise<unknown> =>
    edit('Change state', async () => {
      // One alone is refused with its cause, where among many it would be passed over.
      const together = chosen.length > 1 ? chosen.filter(isLocal) : [];
      if (together.length) await switchGroup(group, state, together);
      for (const it of chosen.filter((it) => !together.includes(it))) {
        await (it.kind === 'process-groups' ? switchGroup(it.entity.id, state) : one(it, state));
      }
    });
  const offer = (chosen: Element[], state: string, look: Omit<Extract<Offer, object>, 'run'>): Offer =>
    chosen.length > 0 && { ...look, run: () => change(chosen, state) };
  const stopped = having('Stopped', 'Invalid').filter(({ entity }) => entity.component?.state !== 'RUNNING');
  const once = selection.length === 1 ? stopped.filter(({ kind }) => kind === 'processors') : [];
  return [
    offer(stopped, 'RUNNING', { label: 'Start', icon: Play, keys: 'S' }),
    offer(having('Running'), 'STOPPED', { label: 'Stop', icon: Square, keys: 'X' }),
    offer(once, 'RUN_ONCE', { label: 'Run once', icon: StepForward, keys: 'O' }),
    offer(having('Disabled'), 'ENABLED', { label: 'Enable', icon: CirclePower }),
    offer(stopped.filter(isLocal), 'DISABLED', { label: 'Disable', icon: Ban }),
  ];
}
