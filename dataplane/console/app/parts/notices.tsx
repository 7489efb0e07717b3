import { CircleAlert, CircleCheck, X } from 'lucide-react';
import { useEffect, useRef, type ReactNode } from 'react';
import { Store, useStore } from './store';

interface Notice {
  text: string;
  isError: boolean;
}

const notices = new Store<Notice[]>([]);

const dismiss = (notice: Notice): void => notices.set(notices.value.filter((it) => it !== notice));

export function notify(text: string, isError = false): void {
  const notice = { text, isError };
  notices.set([...notices.value.filter((it) => it.text !== text).slice(-2), notice]);
  setTimeout(() => dismiss(notice), isError ? 12_000 : 3000);
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** For work that no form waits for. */
export function attempt(work: Promise<unknown> | void): void {
  work?.catch((error: unknown) => notify(messageOf(error), true));
}

export function Notices(): ReactNode {
  const all = useStore(notices);
  const layer = useRef<HTMLDivElement>(null);
  // Showing it anew puts it above any dialog that has opened since.
  useEffect(() => {
    layer.current?.togglePopover(false);
    layer.current?.togglePopover(true);
  }, [all]);
  return (
    <div className="notices" popover="manual" ref={layer}>
      {all.map((notice) => (
        <div key={notice.text} className="notice" role={notice.isError ? 'alert' : 'status'}>
          {notice.isError ? <CircleAlert className="bad" /> : <CircleCheck className="good" />}
          <span>{notice.text}</span>
          <button className="icon" aria-label="Dismiss" onClick={() => dismiss(notice)}>
            <X />
          </button>
        </div>
      ))}
    </div>
  );
}
