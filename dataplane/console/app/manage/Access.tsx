import { Plus, Trash2, Users } from 'lucide-react';
import type { ReactNode } from 'react';
import { send, url } from '../api/client';
import { seen } from '../api/edits';
import { refresh, useApi } from '../api/queries';
import { ask } from '../parts/ask';
import { IconButton } from '../parts/controls';
import type { Field } from '../parts/fields';
import { Empty, Loaded } from '../parts/states';
import { TabbedPage } from '../parts/TabbedPage';
import { Table } from '../parts/Table';
import type { Place } from '../shell/location';
import { Policies } from './Policies';
import { choicesOf, identitiesOf, references, type Tenant } from './tenants';

export function Access(place: Place): ReactNode {
  const tabs = {
    Users: <Tenants noun="user" />,
    Groups: <Tenants key="groups" noun="group" />,
    Policies: <Policies resource={place.query.get('resource') ?? '/flow'} />,
  };
  return (
    <TabbedPage
      title="Access"
      about="Administrators have every right. Anyone else has those that a policy gives."
      place={place}
      tabs={tabs}
    />
  );
}

function Tenants({ noun }: { noun: 'user' | 'group' }): ReactNode {
  const [isGroup, base] = [noun === 'group', noun === 'group' ? '/tenants/user-groups' : '/tenants/users'];
  const [query, users] = [
    useApi<{ users?: Tenant[]; userGroups?: Tenant[] }>(base, 10_000),
    useApi<{ users: Tenant[] }>('/tenants/users').data?.users,
  ];
  const change = (old?: Tenant): void => {
    const members: Field = {
      name: 'members',
      label: 'Members',
      type: 'many',
      choices: choicesOf(users),
      initial: old?.component?.users?.map((it) => it.id),
    };
    const help = isGroup
      ? undefined
      : "As a login gives it: a password's username, a provider's email address, or a certificate's subject.";
    ask<{ identity: string; members?: string[] }>({
      title: old ? `Edit ${noun}` : `New ${noun}`,
      fields: [
        {
          name: 'identity',
          label: isGroup ? 'Name' : 'Identity',
          isRequired: true,
          initial: old?.component?.identity,
          help,
        },
        ...(isGroup ? [members] : []),
      ],
      verb: 'Save',
      submit: ({ identity, members }) => {
        const body = {
          revision: old ? seen(old) : { version: 0 },
          component: { identity, users: members && references(members) },
        };
        return send(old ? 'PUT' : 'POST', old ? base + url`/${old.id}` : base, body).finally(refresh);
      },
    });
  };
  const erase = ({ id, revision, component }: Tenant): void =>
    ask({
      title: `Delete ${component?.identity}?`,
      text: 'It leaves every policy. This cannot be undone.',
      verb: 'Delete',
      isDangerous: true,
      submit: () => send('DELETE', base + url`/${id}?version=${revision.version}`).finally(refresh),
    });
  const rights = ({ component }: Tenant): string =>
    (component?.accessPolicies ?? [])
      .flatMap(({ component: it }) => (it ? `${it.action} ${it.resource}` : []))
      .join('\n');
  return (
    <Loaded query={query}>
      {({ users, userGroups }) => (
        <>
          <div className="row">
            <p className="muted grow">
              {isGroup ? (
                'A single sign-on provider can also put a user in a group of the same name.'
              ) : (
                <>
                  On the node, <code>penstock password NAME</code> gives a user a password.
                </>
              )}
            </p>
            <button className="primary" onClick={() => change()}>
              <Plus />
              Add {noun}
            </button>
          </div>
          <Table
            rows={users ?? userGroups ?? []}
            onOpen={change}
            empty={<Empty icon={Users} title={`There are no ${noun}s`} />}
            columns={[
              { title: isGroup ? 'Name' : 'Identity', cell: (it) => <strong>{it.component?.identity}</strong> },
              {
                title: isGroup ? 'Members' : 'Groups',
                cell: ({ component }) => identitiesOf(component?.users ?? component?.userGroups).join(', '),
              },
              { title: 'Rights', style: 'mono', cell: rights },
              {
                title: 'Actions',
                style: 'actions',
                cell: (it) => (
                  <IconButton icon={Trash2} label={`Delete ${it.component?.identity}`} onClick={() => erase(it)} />
                ),
              },
            ]}
          />
        </>
      )}
    </Loaded>
  );
}
