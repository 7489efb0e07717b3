import { Store } from '../parts/store';

export const PREFIX = '/nifi-api';

/** Whether the last request got an answer. */
export const isReachable = new Store(true);
/** Whether the node has lately asked for a login. */
export const needsLogin = new Store(false);

/** The status is 0 if there was no answer. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export type Method = 'GET' | 'POST' | 'PUT' | 'DELETE';

export async function request(method: Method, path: string, body?: unknown, signal?: AbortSignal): Promise<Response> {
  const isForm = body instanceof FormData || body instanceof URLSearchParams;
  const token = /(?:^|; )__Secure-Request-Token=([^;]+)/.exec(document.cookie)?.[1];
  const headers = new Headers(method !== 'GET' && token ? { 'Request-Token': token } : {});
  if (body !== undefined && !isForm) headers.set('Content-Type', 'application/json');
  let reply: Response;
  try {
    reply = await fetch(PREFIX + path, { method, headers, signal, body: isForm ? body : JSON.stringify(body) });
  } catch (error) {
    if (signal?.aborted && signal.reason?.name !== 'TimeoutError') throw error;
    isReachable.set(false);
    const doubt = method === 'GET' ? '' : ' The request may not have reached it.';
    throw new Refusal(0, `The node does not answer.${doubt}`);
  }
  isReachable.set(true);
  if (reply.status === 401) needsLogin.set(true);
  if (!reply.ok) throw new Refusal(reply.status, (await reply.text()) || `The node answered ${reply.status}.`);
  return reply;
}

export async function send<T = unknown>(method: Method, path: string, body?: unknown): Promise<T> {
  // A node that has gone without closing its connections would otherwise look alive.
  const signal = method === 'GET' ? AbortSignal.timeout(30_000) : undefined;
  const text = await (await request(method, path, body, signal)).text();
  return (text ? JSON.parse(text) : undefined) as T;
}

export const get = <T>(path: string): Promise<T> => send<T>('GET', path);

/** Puts each value in as one segment or parameter, whatever is in it. */
export function url(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** In a cluster, a FlowFile or an event is one node's, and only that node can be asked about it. */
export interface OnNode {
  clusterNodeId?: string;
  clusterNodeAddress?: string;
}

export function atNode({ clusterNodeId }: OnNode, path: string): string {
  return clusterNodeId ? path + (path.includes('?') ? '&' : '?') + url`clusterNodeId=${clusterNodeId}` : path;
}

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** Fetches first, so that a refusal is shown and not saved as the file. */
export async function saveAs(path: string, filename: string): Promise<void> {
  const href = URL.createObjectURL(
    new Blob([await (await request('GET', path)).blob()], { type: 'application/octet-stream' }),
  );
  Object.assign(document.createElement('a'), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
