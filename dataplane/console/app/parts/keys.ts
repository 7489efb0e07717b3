import { useEffect, useRef } from 'react';
import type { Offer } from './menu';
import { attempt } from './notices';

/** Runs the command whose keys are pressed, unless a dialog is open or a control wants them. ⌘ counts as Ctrl. */
export function useKeys(commands: () => Offer[]): void {
  const latest = useRef(commands);
  useEffect(() => {
    latest.current = commands;
  });
  useEffect(() => {
    const press = (event: KeyboardEvent): void => {
      const target = event.composedPath()[0];
      const owners = `input, textarea, select, [contenteditable]${event.key === 'Enter' ? ', button, a' : ''}`;
      if (document.querySelector('dialog[open]') || (target instanceof Element && target.closest(owners))) return;
      const command = latest.current().find((it) => it && it.keys === spell(event));
      if (!command) return;
      event.preventDefault();
      event.stopPropagation();
      attempt(command.run());
    };
    // Before React Flow, for which Enter would select whatever last had the focus.
    addEventListener('keydown', press, true);
    return () => removeEventListener('keydown', press, true);
  }, []);
}

function spell({ key, ctrlKey, metaKey, altKey, shiftKey }: KeyboardEvent): string {
  const name = key === 'Backspace' ? 'Delete' : key.length === 1 ? key.toUpperCase() : key;
  const held = [(ctrlKey || metaKey) && 'Ctrl', altKey && 'Alt', shiftKey && /^[A-Z]/.test(name) && 'Shift'];
  return [...held, name].filter(Boolean).join('+');
}
