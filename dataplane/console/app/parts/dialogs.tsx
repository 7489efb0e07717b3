import { X } from 'lucide-react';
import { Fragment, useLayoutEffect, useRef, type ReactNode } from 'react';
import { IconButton } from './controls';
import { Guard } from './states';
import { Store, useStore } from './store';

export type Close = () => void;

const stack = new Store<{ key: number; content: ReactNode }[]>([]);
let opened = 0;

/** Shows a dialog or a menu above all that is open. */
export function open(render: (close: Close) => ReactNode): void {
  const key = opened++;
  const content = render(() => stack.set(stack.value.filter((it) => it.key !== key)));
  stack.set([...stack.value, { key, content }]);
}

export const closeAll = (): void => stack.set([]);

export function Dialogs(): ReactNode {
  return useStore(stack).map(({ key, content }) => <Fragment key={key}>{content}</Fragment>);
}

interface ModalProps {
  label: string;
  className: string;
  onClose: Close;
  /** Places it, once it has a size. */
  onShow?: (dialog: HTMLDialogElement) => void;
  children: ReactNode;
}

/** The browser traps the focus in it, and gives that back when it closes. */
export function Modal({ label, className, onClose, onShow, children }: ModalProps): ReactNode {
  const [element, shown] = [useRef<HTMLDialogElement>(null), useRef(onShow)];
  useLayoutEffect(() => {
    const dialog = element.current;
    if (!dialog) return;
    dialog.showModal();
    shown.current?.(dialog);
    (
      dialog.querySelector<HTMLElement>('[data-focus], .body :is(input, textarea):not([type=checkbox], :disabled)') ??
      dialog
    ).focus();
    return () => dialog.close();
  }, [element, shown]);
  return (
    <dialog
      ref={element}
      className={className}
      aria-label={label}
      tabIndex={-1}
      onKeyDown={(event) => {
        // Left to the browser, a second Escape would close a form that has asked about its changes.
        if (event.key !== 'Escape' || event.defaultPrevented) return;
        event.preventDefault();
        onClose();
      }}
      onCancel={(event) => event.target === event.currentTarget && (event.preventDefault(), onClose())}
      onMouseDown={(event) => event.target === event.currentTarget && onClose()}
    >
      <div className="sheet">
        <Guard>{children}</Guard>
      </div>
    </dialog>
  );
}

interface DialogProps {
  title: string;
  subtitle?: ReactNode;
  size?: 'small' | 'medium' | 'large' | 'drawer';
  actions?: ReactNode;
  onClose: Close;
  children: ReactNode;
}

export function Dialog({ title, subtitle, size = 'small', actions, onClose, children }: DialogProps): ReactNode {
  return (
    <Modal label={title} className={size} onClose={onClose}>
      <header>
        <div>
          <h2>{title}</h2>
          {subtitle && <p>{subtitle}</p>}
        </div>
        {actions}
        <IconButton icon={X} label="Close" keys="Esc" onClick={onClose} />
      </header>
      {children}
    </Modal>
  );
}
