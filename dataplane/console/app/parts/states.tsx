/** What stands in for content that is empty, on its way, or refused. */

import type { UseQueryResult } from '@tanstack/react-query';
import { CircleAlert, Inbox, LoaderCircle, Lock, type LucideIcon } from 'lucide-react';
import { Component, type ReactNode } from 'react';
import { Refusal } from '../api/client';
import { messageOf } from './notices';

export function Empty(props: { icon?: LucideIcon; title: string; children?: ReactNode }): ReactNode {
  const Icon = props.icon ?? Inbox;
  return (
    <div className="empty">
      <Icon />
      <h3>{props.title}</h3>
      {props.children}
    </div>
  );
}

export function Loading({ children = 'Loading…' }: { children?: ReactNode }): ReactNode {
  return (
    <div className="empty loading" aria-busy="true">
      <LoaderCircle className="spin" />
      {children}
    </div>
  );
}

export function Callout(props: { tone: 'bad' | 'warn' | 'info'; children: ReactNode }): ReactNode {
  return (
    <div className={`callout ${props.tone}`} role={props.tone === 'bad' ? 'alert' : undefined}>
      <CircleAlert />
      <div>{props.children}</div>
    </div>
  );
}

/** What was loaded stays while the node is out of reach or asks for a login, which the shell says. */
export function Loaded<T>({
  query,
  children,
}: {
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}): ReactNode {
  const status = query.error instanceof Refusal ? query.error.status : undefined;
  if (query.data !== undefined && (!query.error || status === 0 || status === 401)) return children(query.data);
  if (!query.error) return <Loading />;
  const title = status === 403 ? 'You may not see this' : status === 404 ? 'This is not here' : 'This cannot be shown';
  return (
    <Empty icon={status === 403 ? Lock : CircleAlert} title={title}>
      <p>{query.error.message}</p>
      <button type="button" onClick={() => void query.refetch()}>
        Try again
      </button>
    </Empty>
  );
}

/** Keeps a fault in one screen from blanking the page. */
export class Guard extends Component<{ children: ReactNode }, { fault?: string }> {
  state: { fault?: string } = {};

  static getDerivedStateFromError(error: unknown): { fault: string } {
    return { fault: messageOf(error) };
  }

  render(): ReactNode {
    if (this.state.fault === undefined) return this.props.children;
    return (
      <Empty icon={CircleAlert} title="The console failed to draw this">
        <p>{this.state.fault}</p>
        <button onClick={() => location.reload()}>Reload</button>
      </Empty>
    );
  }
}
