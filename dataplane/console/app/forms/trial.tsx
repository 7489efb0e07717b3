/** Trying a component's expressions on a FlowFile that waits for it. */

import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { createContext, useContext, useMemo, useState, type ReactNode } from 'react';
import { atNode, get, send, url } from '../api/client';
import { pathOf } from '../api/edits';
import { useApi, useContexts, useFixed, useOnce } from '../api/queries';
import type { Connection, Entity, Kind } from '../api/types';
import { listQueue, type Queued } from '../data/Queue';
import { Select, type Choice } from '../parts/fields';
import { useSettled } from '../parts/settled';

export interface Signature {
  name: string;
  hasSubject: boolean;
  arguments: string[];
  result: string | null;
}

/** What an expression can name. */
export interface Vocabulary {
  functions: Signature[];
  attributes: Record<string, string>;
  parameters: string[];
}

interface Trial extends Vocabulary {
  path: string;
  samples: Choice[];
  sample: string;
  setSample: (path: string) => void;
}

export const TrialContext = createContext<Trial | undefined>(undefined);

/** The first few in each connection that leads to it, by their paths. Those that the user may not see are left out. */
async function samplesFor(id: string, group: string): Promise<Choice[]> {
  const { connections } = await get<{ connections: Connection[] }>(url`/process-groups/${group}/connections`);
  const listings = connections
    .filter((it) => it.destinationId === id)
    .map(async (connection) => {
      const files = (await listQueue(connection.id)).flowFileSummaries.slice(0, 10);
      return files.map((file): Choice => [
        atNode(file, url`/flowfile-queues/${connection.id}/flowfiles/${file.uuid}`),
        file.filename ?? file.uuid,
      ]);
    });
  return (await Promise.allSettled(listings)).flatMap((it) => (it.status === 'fulfilled' ? it.value : []));
}

export function TrialProvider({
  kind,
  entity,
  children,
}: {
  kind: Kind;
  entity: Entity;
  children: ReactNode;
}): ReactNode {
  const group = entity.component?.parentGroupId ?? 'root';
  const samples = useOnce(['samples', entity.id], async () =>
    kind === 'processors' ? samplesFor(entity.id, group) : [],
  ).data;
  const [picked, setSample] = useState<string>();
  const sample = picked ?? samples?.[0]?.[0] ?? '';
  // One that has moved on meanwhile has no attributes, which the result says.
  const attributes = useOnce([sample], async () =>
    sample ? (await get<{ flowFile: Queued }>(sample)).flowFile.attributes : {},
  ).data;
  const functions = useFixed<{ functions: Signature[] }>('/penstock/expression-functions').data?.functions;
  const contextId = useApi<Entity>(pathOf('process-groups', group)).data?.parameterContext?.id;
  const context = useContexts().data?.parameterContexts.find((it) => it.id === contextId);
  const trial = useMemo((): Trial => {
    const parameters = context?.component?.parameters.map((it) => it.parameter.name) ?? [];
    const path = `/penstock${pathOf(kind, entity.id)}/evaluate`;
    return {
      path,
      functions: functions ?? [],
      attributes: attributes ?? {},
      parameters,
      samples: samples ?? [],
      sample,
      setSample,
    };
  }, [kind, entity.id, functions, attributes, context, samples, sample]);
  return <TrialContext value={trial}>{children}</TrialContext>;
}

export function Result({ expression }: { expression: string }): ReactNode {
  const [trial, settled] = [useContext(TrialContext), useSettled(expression)];
  const { data, error } = useQuery({
    queryKey: ['trial', trial?.path, settled, trial?.attributes],
    queryFn: () =>
      send<{ value?: string; isCut?: boolean; error?: string }>('POST', trial?.path ?? '', {
        expression: settled,
        attributes: trial?.attributes,
      }),
    placeholderData: keepPreviousData,
    staleTime: 'static',
  });
  const fault = error?.message ?? data?.error;
  const hasAttributes = Object.keys(trial?.attributes ?? {}).length > 0;
  return (
    <div className="result">
      <output className={fault ? 'bad' : ''}>
        {fault ??
          (data?.value === '' ? (
            <span className="muted">empty text</span>
          ) : (
            `${data?.value ?? '…'}${data?.isCut ? '…' : ''}`
          ))}
      </output>
      <span className="muted">
        {hasAttributes ? 'on' : trial?.sample ? 'with no attributes, for lack of' : 'with no queued FlowFile to try'}
      </span>
      {trial?.sample && (
        <Select label="FlowFile to try" value={trial.sample} choices={trial.samples} onChange={trial.setSample} />
      )}
    </div>
  );
}
