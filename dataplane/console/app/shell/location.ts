/** Where the user is, kept in the address's fragment so that links, Back and reloads work. */

import { closeAll } from '../parts/dialogs';
import { Store } from '../parts/store';

export interface Place {
  page: string;
  /** A group's id, or a tab. */
  subject?: string;
  query: URLSearchParams;
}

function read(): Place {
  const [path = '', query] = location.hash.slice(2).split('?');
  const [page, subject] = path.split('/');
  return { page: page || 'flow', subject: subject || undefined, query: new URLSearchParams(query) };
}

export const place = new Store(read());

addEventListener('hashchange', () => place.set(read()));

export function go(path: string, query?: Record<string, string>): void {
  closeAll();
  const hash = `#/${path}${query ? `?${new URLSearchParams(query)}` : ''}`;
  if (location.hash !== hash) history.pushState(null, '', hash);
  place.set(read());
}

export const reveal = (group: string, id: string): void => go(`flow/${group}`, { select: id });
