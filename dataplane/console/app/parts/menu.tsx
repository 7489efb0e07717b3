import type { LucideIcon } from 'lucide-react';
import type { KeyboardEvent, ReactNode } from 'react';
import { flushSync } from 'react-dom';
import type { Point } from '../api/types';
import { Modal, open } from './dialogs';
import { attempt } from './notices';

export interface Command {
  label: string;
  icon: LucideIcon;
  /** Such as `Ctrl+Shift+Z`. */
  keys?: string;
  isDangerous?: boolean;
  run: () => Promise<unknown> | void;
}

/** A command that does not apply is falsy. */
export type Offer = Command | false | undefined | null;

/** Each list is a section. */
export function openMenu(at: Point | HTMLElement, sections: Offer[][]): void {
  const box = at instanceof HTMLElement ? at.getBoundingClientRect() : { left: at.x, bottom: at.y };
  const place = (menu: HTMLDialogElement): void => {
    menu.style.left = `${Math.max(8, Math.min(box.left, innerWidth - menu.offsetWidth - 8))}px`;
    menu.style.top = `${Math.max(8, Math.min(box.bottom + 4, innerHeight - menu.offsetHeight - 8))}px`;
  };
  const lists = sections.map((section) => section.filter((it) => !!it)).filter((section) => section.length);
  if (!lists.length) return;
  open((close): ReactNode => (
    <Modal label="Menu" className="menu" onClose={close} onShow={place}>
      <div role="menu" tabIndex={-1} data-focus onKeyDown={step}>
        {lists.map((commands, section) => (
          <div key={section} role="group">
            {commands.map((it) => (
              <button
                key={it.label}
                role="menuitem"
                aria-label={it.label}
                className={it.isDangerous ? 'bad' : ''}
                onClick={() => {
                  flushSync(close);
                  attempt(it.run());
                }}
              >
                <it.icon />
                <span>{it.label}</span>
                {it.keys && <kbd>{it.keys}</kbd>}
              </button>
            ))}
          </div>
        ))}
      </div>
    </Modal>
  ));
}

function step(event: KeyboardEvent<HTMLElement>): void {
  const items = [...event.currentTarget.querySelectorAll('button')];
  const place = items.findIndex((item) => item === document.activeElement);
  const next = { ArrowDown: (place + 1) % items.length, ArrowUp: Math.max(place, 0) - 1, Home: 0, End: -1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  items.at(next)?.focus();
}
