import { useQuery } from '@tanstack/react-query';
import { Trash2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { get, Refusal, send, url } from '../api/client';
import { seen } from '../api/edits';
import { refresh, useApi } from '../api/queries';
import { ask } from '../parts/ask';
import { IconButton, Pill } from '../parts/controls';
import type { Field } from '../parts/fields';
import { Loaded } from '../parts/states';
import { choicesOf, identitiesOf, references, type Policy, type Tenant } from './tenants';

interface Resource {
  identifier: string;
  name: string;
}

/** What can be said about an element: the aspect before its resource, the action, and what that allows. */
const OF_ELEMENTS = [
  ['', 'read', 'View its settings'],
  ['', 'write', 'Change it'],
  ['/operation', 'write', 'Start and stop it'],
  ['/data', 'read', 'See its data'],
  ['/data', 'write', 'Empty and replay its data'],
  ['/provenance-data', 'read', 'See its events'],
  ['/policies', 'read', 'See its policies'],
  ['/policies', 'write', 'Set its policies'],
] as const;
const OF_THE_NODE = [
  ['', 'read', 'Read'],
  ['', 'write', 'Write'],
] as const;

const MOST_LISTED = 200;

export function Policies({ resource }: { resource: string }): ReactNode {
  const [listed, [filter, setFilter]] = [useApi<{ resources: Resource[] }>('/resources').data?.resources, useState('')];
  const all = listed ?? [{ identifier: resource, name: resource }];
  const subjects = all.filter((it) => !/^\/(data|operation|provenance-data|policies)\//.test(it.identifier));
  const found = subjects.filter((it) => `${it.name} ${it.identifier}`.toLowerCase().includes(filter.toLowerCase()));
  const nameOf = (identifier: string): string => all.find((it) => it.identifier === identifier)?.name || identifier;
  const rights = /\/[\da-f-]{36}$/.test(resource) ? OF_ELEMENTS : OF_THE_NODE;
  return (
    <div className="master">
      <nav className="panel" aria-label="Resources">
        <input
          type="search"
          aria-label="Filter resources"
          placeholder="Filter resources"
          value={filter}
          onChange={(event) => setFilter(event.target.value)}
        />
        {found.slice(0, MOST_LISTED).map(({ identifier, name }) => (
          <a
            key={identifier}
            href={url`#/access/policies?resource=${identifier}`}
            aria-current={identifier === resource}
          >
            {name || 'Unnamed'}
            <small>/{identifier.split('/')[1]}</small>
          </a>
        ))}
        {found.length > MOST_LISTED && <p className="help">Filter to find the others.</p>}
      </nav>
      <div className="stack">
        <div>
          <h2>{nameOf(resource)}</h2>
          <p className="muted mono">{resource}</p>
        </div>
        {rights
          .filter(([aspect]) => listed?.some((it) => it.identifier === aspect + resource) ?? true)
          .map(([aspect, action, title]) => (
            <Right key={title} title={title} action={action} resource={aspect + resource} nameOf={nameOf} />
          ))}
      </div>
    </div>
  );
}

function Right({
  title,
  action,
  resource,
  nameOf,
}: Record<'title' | 'action' | 'resource', string> & { nameOf: (resource: string) => string }): ReactNode {
  const users = useApi<{ users: Tenant[] }>('/tenants/users').data?.users;
  const groups = useApi<{ userGroups: Tenant[] }>('/tenants/user-groups').data?.userGroups;
  const path = `/policies/${action}${resource.split('/').map(encodeURIComponent).join('/')}`;
  const absent = (error: unknown): Promise<null> =>
    error instanceof Refusal && error.status === 404 ? Promise.resolve(null) : Promise.reject(error);
  const query = useQuery({ queryKey: [path], queryFn: () => get<Policy>(path).catch(absent) });
  const draw = (policy: Policy | null): ReactNode => {
    const [deciding, own] = [policy?.component, policy?.component?.resource === resource ? policy : undefined];
    const members = (name: 'users' | 'userGroups', label: string, known?: Tenant[]): Field => {
      const choices = [...new Map([...choicesOf(deciding?.[name]), ...choicesOf(known)])];
      return { name, label, type: 'many', choices, initial: deciding?.[name].map((it) => it.id) };
    };
    const change = (): void =>
      ask<Record<'users' | 'userGroups', string[]>>({
        title: `${title}: ${nameOf(resource)}`,
        text: deciding && !own && 'This makes a policy of its own, beginning with those whom it inherits.',
        fields: [members('users', 'Users', users), members('userGroups', 'Groups', groups)],
        verb: 'Save',
        submit: (given) => {
          const body = {
            revision: own ? seen(own) : { version: 0 },
            component: { resource, action, users: references(given.users), userGroups: references(given.userGroups) },
          };
          return send(own ? 'PUT' : 'POST', own ? url`/policies/${own.id}` : '/policies', body).finally(refresh);
        },
      });
    const erase = (): void =>
      ask({
        title: 'Delete this policy?',
        text: 'Any that it inherits decides in its place.',
        verb: 'Delete',
        isDangerous: true,
        submit: () =>
          send('DELETE', url`/policies/${own?.id ?? ''}?version=${own?.revision.version ?? 0}`).finally(refresh),
      });
    const names = [
      ...identitiesOf(deciding?.userGroups).map((name) => `${name} (group)`),
      ...identitiesOf(deciding?.users),
    ];
    return (
      <div className="row">
        <div className="right">
          <h3>{title}</h3>
          {deciding && !own && <p className="help">From {nameOf(deciding.resource)}</p>}
        </div>
        <div className="grow wrap">
          {names.length ? (
            names.map((name) => (
              <Pill key={name} tone={own ? 'info' : 'plain'}>
                {name}
              </Pill>
            ))
          ) : (
            <span className="muted">Only administrators</span>
          )}
        </div>
        {own && <IconButton icon={Trash2} label="Delete policy" onClick={erase} />}
        <button onClick={change}>{deciding && !own ? 'Override' : 'Edit'}</button>
      </div>
    );
  };
  return (
    <section className="panel" aria-label={title}>
      <Loaded query={query}>{draw}</Loaded>
    </section>
  );
}
