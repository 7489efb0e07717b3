import { useQuery } from '@tanstack/react-query';
import { ReactFlowProvider } from '@xyflow/react';
import { useEffect, useMemo, useRef, type ReactNode } from 'react';
import { get, url } from '../api/client';
import { cache, getCanvas, useApi } from '../api/queries';
import type { Canvas as Contents } from '../api/types';
import { Loaded } from '../parts/states';
import type { Place } from '../shell/location';
import { Canvas } from './Canvas';
import { graphOf } from './graph';
import { place, withLayout, type Layout } from './layout';
import { useReadingsOf, type Live } from './readings';

interface Snapshot {
  contents: Contents;
  version: number;
  unplaced: string[];
}

const livePath = (group: string): string => url`/penstock/process-groups/${group}/live`;

export function FlowPage({ page, subject, query }: Place): ReactNode {
  const group = (page === 'flow' && subject) || 'root';
  const snapshot = useQuery({
    queryKey: ['canvas', group],
    queryFn: async (): Promise<Snapshot> => {
      // The version comes first, so that an edit between the two is noticed and fetched.
      const { version, unplaced } = await get<Live>(livePath(group));
      return { version, unplaced, contents: await getCanvas(group) };
    },
  });
  return (
    <>
      <Watcher key={group} group={group} />
      <Loaded query={snapshot}>
        {(data) => (
          <ReactFlowProvider key={data.contents.processGroupFlow.id}>
            <Arranged snapshot={data} query={query} />
          </ReactFlowProvider>
        )}
      </Loaded>
    </>
  );
}

/** Polls the figures, and has the canvas fetched again when the flow has changed or the node has restarted. */
function Watcher({ group }: { group: string }): ReactNode {
  const { data: live, error } = useApi<Live>(livePath(group), 1000);
  const uptime = useRef(0);
  useReadingsOf(live);
  useEffect(() => {
    const shown = cache.getQueryData<Snapshot>(['canvas', group]);
    const isBehind = !!live && !!shown && (live.version > shown.version || live.uptimeMs < uptime.current);
    if (isBehind || error) void cache.refetchQueries({ queryKey: ['canvas', group] }, { cancelRefetch: false });
    uptime.current = live?.uptimeMs ?? 0;
  }, [group, live, error]);
  return null;
}

/** Gives a place to what has none. Those places hold while the page is open, and are stored with the first move. */
function Arranged({
  snapshot: { contents, unplaced },
  query,
}: {
  snapshot: Snapshot;
  query: URLSearchParams;
}): ReactNode {
  const known = useRef<Layout>({ positions: {}, bends: {} });
  const [graph, unsaved] = useMemo(() => {
    const given = graphOf(contents.processGroupFlow);
    const loose = new Set(unplaced);
    const fresh = new Set(unplaced.filter((id) => !known.current.positions[id]));
    const isLoose = new Set(
      given.edges
        .filter((it) => loose.has(it.source) && loose.has(it.target) && !it.data.bends.length)
        .map((it) => it.id),
    );
    const only = <T,>(all: Record<string, T>, ids: Set<string>): Record<string, T> =>
      Object.fromEntries(Object.entries(all).filter(([id]) => ids.has(id)));
    const current = (): Layout => ({
      positions: only(known.current.positions, loose),
      bends: only(known.current.bends, isLoose),
    });
    if (fresh.size) {
      const { positions, bends } = place(withLayout(given, current()), fresh);
      known.current = {
        positions: { ...known.current.positions, ...positions },
        bends: { ...known.current.bends, ...bends },
      };
    }
    return [withLayout(given, current()), current()];
  }, [contents, unplaced]);
  return <Canvas contents={contents} graph={graph} unsaved={unsaved} query={query} />;
}
