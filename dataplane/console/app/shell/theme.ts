import { Store } from '../parts/store';

export type Theme = 'light' | 'dark' | 'system';

export const theme = new Store<Theme>('system');

export function setTheme(next: Theme): void {
  localStorage.setItem('theme', next);
  document.documentElement.dataset.theme = next;
  theme.set(next);
}

setTheme((['light', 'dark'] as const).find((it) => it === localStorage.getItem('theme')) ?? 'system');
