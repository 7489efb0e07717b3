import { QueryClient, useQuery, type UseQueryResult } from '@tanstack/react-query';
import { get, url } from './client';
import type { Bundle, Canvas, ComponentType, Kind, ParameterContext, User } from './types';

export const cache = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: 'always', refetchOnWindowFocus: false, gcTime: 0 } },
});

/** With `everyMs` it is polled while the tab is visible. With no path it waits. */
export function useApi<T>(path: string | undefined, everyMs?: number): UseQueryResult<T> {
  return useQuery({ queryKey: [path], queryFn: () => get<T>(path ?? ''), enabled: !!path, refetchInterval: everyMs });
}

/** For what edits do not change, or what costs too much to be fetched again after each. */
export function useOnce<T>(key: unknown[], work: (signal: AbortSignal) => Promise<T>): UseQueryResult<T> {
  return useQuery({ queryKey: ['once', ...key], queryFn: ({ signal }) => work(signal), staleTime: 'static' });
}

export const useFixed = <T>(path: string): UseQueryResult<T> => useOnce([path], () => get<T>(path));

export const refresh = (): Promise<void> => cache.invalidateQueries();

export function useUser(): UseQueryResult<User> {
  return useQuery({
    queryKey: ['user'],
    queryFn: () => get<User>('/flow/current-user'),
    refetchInterval: 5000,
    refetchOnMount: false,
  });
}

export const canvasPath = (group: string): string => url`/flow/process-groups/${group}`;

export const getCanvas = (group: string): Promise<Canvas> => get(canvasPath(group));

export function useContexts(): UseQueryResult<{ parameterContexts: ParameterContext[] }> {
  return useApi('/flow/parameter-contexts?includeInheritedParameters=true', 5000);
}

/** Such as `controller-service`, as the routes about types have it. */
export const singular = (kind: Kind): string => kind.slice(0, -1);

export function useTypes(kind: Kind): UseQueryResult<ComponentType[]> {
  const path = `/flow/${singular(kind)}-types`;
  return useOnce([path], async () => Object.values(await get<Record<string, ComponentType[]>>(path)).flat());
}

export const typePath = (type: string, { group, artifact, version }: Bundle): string =>
  url`${group}/${artifact}/${version}/${type}`;
