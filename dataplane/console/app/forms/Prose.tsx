import type { ReactNode } from 'react';

/** A declaration's text, in which backticks mark code. */
export function Prose({ text }: { text: string }): ReactNode {
  return text.split('`').map((part, place) => (place % 2 ? <code key={place}>{part}</code> : part));
}
