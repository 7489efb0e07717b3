import { Download, GitBranch, LayoutTemplate, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { get, saveAs, send, url } from '../api/client';
import { create } from '../api/edits';
import { getCanvas, refresh, useApi, useOnce } from '../api/queries';
import type { Entity, Named, Point } from '../api/types';
import { graphOf } from '../canvas/graph';
import { ask } from '../parts/ask';
import { IconButton } from '../parts/controls';
import { Dialog, open } from '../parts/dialogs';
import { attempt } from '../parts/notices';
import { Empty, Loaded } from '../parts/states';
import { TabbedPage } from '../parts/TabbedPage';
import { Table } from '../parts/Table';
import { reveal, type Place } from '../shell/location';
import { BUCKETS, VersionList, WithRegistry, type Shelf } from './registry';
import { instantiate, type Templates } from './transfer';

export function Library(place: Place): ReactNode {
  const tabs = {
    Templates: <TemplateList />,
    Registry: (
      <WithRegistry>
        <Flows />
      </WithRegistry>
    ),
  };
  return <TabbedPage title="Library" about="Groups that are kept to be used again." place={place} tabs={tabs} />;
}

/** Asks for a group, puts something to the left of all that is in it, and goes there. */
async function addToFlow(name: string, add: (group: string, at: Point) => Promise<Entity>): Promise<void> {
  const { processGroups } = await get<{ processGroups: Entity[] }>(
    '/process-groups/root/process-groups?includeDescendantGroups=true',
  );
  const choices = processGroups
    .filter((it) => it.permissions.canWrite)
    .map(({ id, component }) => [id, component?.name ?? id] as const);
  ask<{ group: string }>({
    title: `Add ${name}`,
    text: 'It arrives as a group, with everything stopped.',
    fields: [{ name: 'group', label: 'Inside', choices: [['root', 'The root group'], ...choices] }],
    verb: 'Add',
    submit: async ({ group }) => {
      const spots = graphOf((await getCanvas(group)).processGroupFlow).nodes.map((node) => node.position);
      const at = { x: Math.min(0, ...spots.map(({ x }) => x)) - 480, y: Math.min(0, ...spots.map(({ y }) => y)) };
      reveal(group, (await add(group, at)).id);
    },
  });
}

function TemplateList(): ReactNode {
  const actions = ({ id, name }: Named): ReactNode => {
    const path = url`/templates/${id}`;
    const erase = (): void =>
      ask({
        title: `Delete ${name}?`,
        text: 'This cannot be undone.',
        verb: 'Delete',
        isDangerous: true,
        submit: () => send('DELETE', path).then(refresh),
      });
    return (
      <>
        <button onClick={() => attempt(addToFlow(name, (group, at) => instantiate(group, id, at)))}>
          Add to the flow
        </button>
        <IconButton
          icon={Download}
          label={`Download ${name}`}
          onClick={() => attempt(saveAs(`${path}/download`, `${name}.yaml`))}
        />
        <IconButton icon={Trash2} label={`Delete ${name}`} onClick={erase} />
      </>
    );
  };
  return (
    <Loaded query={useApi<Templates>('/flow/templates')}>
      {({ templates }) => (
        <Table
          rows={templates.map((it) => it.template)}
          empty={
            <Empty icon={LayoutTemplate} title="There are no templates">
              <p>Choose “Save as template” in a group’s menu.</p>
            </Empty>
          }
          columns={[
            { title: 'Template', cell: (it) => <strong>{it.name}</strong> },
            { title: 'Description', cell: (it) => it.description },
            { title: 'Actions', style: 'actions', cell: actions },
          ]}
        />
      )}
    </Loaded>
  );
}

async function shelves(): Promise<Shelf[]> {
  const { buckets } = await get<{ buckets: { id: string }[] }>(BUCKETS);
  const lists = await Promise.all(
    buckets.map(({ id }) => get<{ versionedFlows: { versionedFlow: Shelf }[] }>(BUCKETS + url`/${id}/flows`)),
  );
  return lists.flatMap((list) => list.versionedFlows.map((it) => it.versionedFlow));
}

function Flows(): ReactNode {
  const browse = (shelf: Shelf): void => {
    const add = (version: string): void =>
      attempt(
        addToFlow(shelf.flowId, (group, position) =>
          create('Add from the registry', url`/process-groups/${group}/process-groups`, {
            position,
            versionControlInformation: { ...shelf, version },
          }),
        ),
      );
    open((close) => (
      <Dialog title={`${shelf.bucketId} / ${shelf.flowId}`} size="medium" onClose={close}>
        <div className="body">
          <VersionList shelf={shelf} verb="Add to the flow" onPick={add} />
        </div>
      </Dialog>
    ));
  };
  return (
    <Loaded query={useOnce(['shelves'], shelves)}>
      {(rows) => (
        <Table
          rows={rows}
          onOpen={browse}
          empty={
            <Empty icon={GitBranch} title="The registry has no flows">
              <p>Choose “Versions” in a group’s menu.</p>
            </Empty>
          }
          columns={[
            { title: 'Flow', cell: (it) => <strong>{it.flowId}</strong> },
            { title: 'Bucket', cell: (it) => it.bucketId },
          ]}
        />
      )}
    </Loaded>
  );
}
