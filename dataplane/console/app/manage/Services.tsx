import { Plug, Plus, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { send, url } from '../api/client';
import { create, edit, pathOf, remove, setState } from '../api/edits';
import { useApi } from '../api/queries';
import type { Breadcrumb, Entity, Kind } from '../api/types';
import { Breadcrumbs } from '../canvas/bars';
import { nameOf } from '../canvas/graph';
import { pickType } from '../canvas/Palette';
import { enableServices } from '../canvas/running';
import { Status } from '../canvas/status';
import { configure } from '../forms/Inspector';
import { Prose } from '../forms/Prose';
import { createService, servicesPath } from '../forms/ServicePicker';
import { ask } from '../parts/ask';
import { IconButton, Page, Pill } from '../parts/controls';
import { shortType } from '../parts/format';
import { attempt } from '../parts/notices';
import { Empty, Loaded } from '../parts/states';
import { Table, type Column } from '../parts/Table';
import type { Place } from '../shell/location';

export function Services({ subject: group = 'root' }: Place): ReactNode {
  const crumb = useApi<Breadcrumb>(url`/flow/process-groups/${group}/breadcrumbs`).data;
  const services = useApi<{ controllerServices: Entity[] }>(
    `${servicesPath(group)}?includeDescendantGroups=true`,
    3000,
  );
  const add = (): void =>
    pickType({
      kind: 'controller-services',
      onPick: async (type) => configure('controller-services', (await createService(group, type)).id),
    });
  const home: Column<Entity> = { title: 'Group', cell: ({ parentGroupId = '' }) => <GroupName id={parentGroupId} /> };
  const users: Column<Entity> = {
    title: 'Used by',
    cell: (it) => it.component?.referencingComponents?.map((user) => user.component?.name ?? user.id).join(', '),
  };
  return (
    <Page
      title="Services"
      about="Readers, writers, pools and the like. A processor can use those of its group and of the groups above."
      actions={
        <>
          <button onClick={() => attempt(enableServices(group))}>Enable all</button>
          <button className="primary" onClick={add}>
            <Plus />
            Add service
          </button>
        </>
      }
    >
      {crumb?.parentBreadcrumb && <Breadcrumbs last={crumb} page="services" />}
      <Loaded query={services}>
        {({ controllerServices }) => (
          <Listing
            kind="controller-services"
            rows={controllerServices}
            more={[home, users]}
            empty={<Empty icon={Plug} title="There are no services" />}
          />
        )}
      </Loaded>
      {crumb && !crumb.parentBreadcrumb && <ReportingTasks />}
    </Page>
  );
}

function GroupName({ id }: { id: string }): ReactNode {
  return useApi<Breadcrumb>(url`/flow/process-groups/${id}/breadcrumbs`).data?.breadcrumb.name;
}

function ReportingTasks(): ReactNode {
  const kind = 'reporting-tasks';
  const add = (): void =>
    pickType({
      kind,
      onPick: async ({ type, bundle }) =>
        configure(kind, (await create('Add reporting task', `/controller/${kind}`, { type, bundle })).id),
    });
  return (
    <>
      <div className="row section">
        <h2 className="grow">Reporting tasks</h2>
        <button onClick={add}>
          <Plus />
          Add reporting task
        </button>
      </div>
      <Loaded query={useApi<{ reportingTasks: Entity[] }>(`/flow/${kind}`, 3000)}>
        {({ reportingTasks }) => (
          <Listing kind={kind} rows={reportingTasks} more={[]} empty={<Empty title="There are no reporting tasks" />} />
        )}
      </Loaded>
    </>
  );
}

/** By state, the verb that leads on from it and where to. */
const SWITCHES: Partial<Record<Kind, Record<string, [string, string]>>> = {
  'controller-services': { ENABLED: ['Disable', 'DISABLED'], DISABLED: ['Enable', 'ENABLED'] },
  'reporting-tasks': { RUNNING: ['Stop', 'STOPPED'], STOPPED: ['Start', 'RUNNING'], DISABLED: ['Enable', 'STOPPED'] },
};

function switchTo(kind: Kind, { id, component }: Entity, state: string): void {
  const busy =
    component?.referencingComponents?.filter((user) => /RUNNING|ENABLED/.test(user.component?.state ?? '')) ?? [];
  if (state !== 'DISABLED' || !busy.length) return attempt(setState(kind, id, state));
  const submit = async (): Promise<void> => {
    for (const state of ['STOPPED', 'DISABLED'])
      await edit('Stop what uses a service', () => send('PUT', `${pathOf(kind, id)}/references`, { state }));
    await setState(kind, id, state);
  };
  const text = `That also stops what uses it: ${busy.map((user) => user.component?.name).join(', ')}.`;
  ask({ title: `Disable ${component?.name}?`, text, verb: 'Stop and disable', isDangerous: true, submit });
}

function Listing({
  kind,
  rows,
  more,
  empty,
}: {
  kind: Kind;
  rows: Entity[];
  more: Column<Entity>[];
  empty: ReactNode;
}): ReactNode {
  const actions = (entity: Entity): ReactNode => {
    const [name, [verb, state] = []] = [nameOf({ kind, entity }), SWITCHES[kind]?.[entity.status?.runStatus ?? '']];
    const erase = (): void =>
      ask({
        title: `Delete ${name}?`,
        verb: 'Delete',
        isDangerous: true,
        submit: () => remove(`Delete ${name}`, pathOf(kind, entity.id), entity),
      });
    return (
      <>
        {state && entity.operatePermissions.canWrite && (
          <button
            onClick={(event) => {
              event.stopPropagation();
              switchTo(kind, entity, state);
            }}
          >
            {verb}
          </button>
        )}
        {entity.permissions.canWrite && <IconButton icon={Trash2} label={`Delete ${name}`} onClick={erase} />}
      </>
    );
  };
  const problem = ({ component }: Entity): ReactNode =>
    component?.validationErrors && (
      <>
        <Pill tone="warn">Invalid</Pill>
        <p className="help">
          <Prose text={component.validationErrors[0] ?? ''} />
        </p>
      </>
    );
  return (
    <Table
      rows={rows}
      empty={empty}
      onOpen={(entity) => configure(kind, entity.id)}
      columns={[
        {
          title: 'Name',
          cell: (entity) => (
            <>
              <strong>{nameOf({ kind, entity })}</strong>
              <p className="help">{shortType(entity.component?.type)}</p>
            </>
          ),
        },
        {
          title: 'State',
          cell: (entity) => (
            <>
              <Status entity={entity} /> {problem(entity)}
            </>
          ),
        },
        ...more,
        { title: 'Actions', style: 'actions', cell: actions },
      ]}
    />
  );
}
