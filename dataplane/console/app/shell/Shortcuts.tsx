import type { ReactNode } from 'react';
import { Dialog, type Close } from '../parts/dialogs';

const SHORTCUTS = [
  ['Ctrl+K', 'Search the flow'],
  ['A', 'Add a processor'],
  ['Tab', 'Select the next element'],
  ['Esc', 'Select nothing'],
  ['Enter', 'Configure it, or enter a group'],
  ['U', 'Go up to the parent group'],
  ['M', 'Open its menu'],
  ['Arrows', 'Move the selection'],
  ['C', 'Connect it'],
  ['Q', 'List its queue'],
  ['S', 'Start'],
  ['X', 'Stop'],
  ['O', 'Run once'],
  ['Ctrl+G', 'Group'],
  ['Ctrl+C', 'Copy'],
  ['Ctrl+V', 'Paste'],
  ['Ctrl+Z', 'Undo'],
  ['Ctrl+Shift+Z', 'Redo'],
  ['Delete', 'Delete'],
  ['Ctrl+A', 'Select all'],
  ['Shift+drag', 'Select an area'],
  ['F', 'Fit the flow to the window'],
  ['Ctrl+Space', 'Complete an expression'],
  ['Ctrl+Enter', 'Save a form'],
] as const;

export function Shortcuts({ close }: { close: Close }): ReactNode {
  return (
    <Dialog title="Keyboard" size="medium" onClose={close}>
      <div className="body shortcuts">
        {SHORTCUTS.map(([keys, effect]) => (
          <div key={keys} className="row">
            {effect}
            <kbd className="end">{keys}</kbd>
          </div>
        ))}
      </div>
    </Dialog>
  );
}
