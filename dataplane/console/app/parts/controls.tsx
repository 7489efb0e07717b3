import type { LucideIcon } from 'lucide-react';
import { useId, useState, type KeyboardEvent, type ReactNode } from 'react';
import { messageOf } from './notices';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

export function Pill({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return <span className={`pill ${tone}`}>{children}</span>;
}

export function IconButton(props: {
  icon: LucideIcon;
  label: string;
  keys?: string;
  disabled?: boolean;
  onClick: (button: HTMLElement) => void;
}): ReactNode {
  const title = props.keys ? `${props.label} (${props.keys})` : props.label;
  return (
    <button
      type="button"
      className="icon"
      aria-label={props.label}
      title={title}
      disabled={props.disabled}
      onClick={(event) => {
        event.stopPropagation();
        props.onClick(event.currentTarget);
      }}
    >
      <props.icon />
    </button>
  );
}

export function Tabs<T extends string>(props: {
  tabs: readonly T[];
  current: T;
  onChange: (tab: T) => void;
  small?: boolean;
}): ReactNode {
  const step = (event: KeyboardEvent<HTMLElement>): void => {
    const place = props.tabs.indexOf(props.current) + ({ ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? NaN);
    const next = props.tabs[place];
    if (!next) return;
    props.onChange(next);
    (event.currentTarget.children[place] as HTMLElement).focus();
  };
  return (
    <div className={props.small ? 'segments' : 'tabs'} role="tablist" onKeyDown={step}>
      {props.tabs.map((tab) => (
        <button
          key={tab}
          type="button"
          role="tab"
          aria-selected={tab === props.current}
          tabIndex={tab === props.current ? 0 : -1}
          onClick={() => props.onChange(tab)}
        >
          {tab}
        </button>
      ))}
    </div>
  );
}

/** `children` gets the id that the label points to. */
export function Labelled(props: {
  label: string;
  help?: ReactNode;
  extra?: ReactNode;
  children: (id: string) => ReactNode;
}): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <div className="caption">
        <label htmlFor={id}>{props.label}</label>
        {props.extra}
      </div>
      {props.children(id)}
      {props.help && <p className="help">{props.help}</p>}
    </div>
  );
}

export function Meter({ percent, label }: { percent: number; label: string }): ReactNode {
  return (
    <div className="meter" role="meter" aria-label={label} aria-valuenow={Math.round(percent)}>
      <div
        className={percent >= 90 ? 'bad' : percent >= 70 ? 'warn' : ''}
        style={{ width: `${Math.min(100, percent)}%` }}
      />
    </div>
  );
}

/** Names and values. A row with no value is left out. */
export function Facts({ rows }: { rows: [string, ReactNode][] }): ReactNode {
  return (
    <dl className="facts">
      {rows
        .filter(([, value]) => value !== undefined && value !== null)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Page(props: { title: string; about?: ReactNode; actions?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <div className="page">
      <header>
        <div>
          <h1>{props.title}</h1>
          {props.about && <p>{props.about}</p>}
        </div>
        {props.actions}
      </header>
      {props.children}
    </div>
  );
}

export interface Task {
  isBusy: boolean;
  error?: string;
  run: (work: () => Promise<unknown>) => void;
}

/** Work that a form waits for, and whose refusal it shows. */
export function useTask(): Task {
  const [state, setState] = useState<Omit<Task, 'run'>>({ isBusy: false });
  const run = (work: () => Promise<unknown>): void => {
    if (state.isBusy) return;
    setState({ isBusy: true });
    work().then(
      () => setState({ isBusy: false }),
      (error: unknown) => setState({ isBusy: false, error: messageOf(error) }),
    );
  };
  return { ...state, run };
}
