import { Eraser, Footprints, RefreshCw } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { atNode, get, pause, send, url, type OnNode } from '../api/client';
import { refresh, useFixed, useOnce } from '../api/queries';
import type { Entity } from '../api/types';
import { configure } from '../forms/Inspector';
import { ask } from '../parts/ask';
import { Facts, Pill, Tabs } from '../parts/controls';
import { Dialog, open, type Close } from '../parts/dialogs';
import { duration, plural, size } from '../parts/format';
import { notify } from '../parts/notices';
import { Callout, Empty, Loaded } from '../parts/states';
import { Table } from '../parts/Table';
import { Content } from './Content';
import { openLineage } from './Lineage';
import { nodeColumn } from './nodes';

export interface Queued extends OnNode {
  uuid: string;
  position: number;
  filename?: string | null;
  size: number;
  queuedDuration: number;
  lineageDuration: number;
  penalized: boolean;
  attributes: Record<string, string>;
}

interface Listing {
  id: string;
  queueSize: { objectCount: number; byteCount: number };
  flowFileSummaries: Queued[];
  failureReason?: string;
}

interface Emptying {
  dropRequest: { id: string; finished: boolean; failureReason?: string | null; droppedCount: number };
}

export async function listQueue(id: string): Promise<Listing> {
  const base = url`/flowfile-queues/${id}/listing-requests`;
  const { listingRequest } = await send<{ listingRequest: Listing }>('POST', base);
  await send('DELETE', `${base}/${listingRequest.id}`);
  return listingRequest;
}

export function emptyQueues(kind: 'connections' | 'process-groups', id: string, then?: () => unknown): void {
  const isOne = kind === 'connections';
  const base = isOne
    ? url`/flowfile-queues/${id}/drop-requests`
    : url`/process-groups/${id}/empty-all-connections-requests`;
  const submit = async (): Promise<void> => {
    let { dropRequest: progress } = await send<Emptying>('POST', base);
    while (!progress.finished)
      progress = (await pause(300).then(() => get<Emptying>(`${base}/${progress.id}`))).dropRequest;
    await Promise.all([send('DELETE', `${base}/${progress.id}`), refresh(), then?.()]);
    if (progress.failureReason) throw new Error(progress.failureReason);
    notify(`Dropped ${plural(progress.droppedCount, 'FlowFile')}`);
  };
  const text = `Every FlowFile in ${isOne ? 'it' : 'this group and the groups inside it'} is dropped. This cannot be undone.`;
  ask({ title: isOne ? 'Empty this queue?' : 'Empty all queues?', text, verb: 'Empty', isDangerous: true, submit });
}

export function openQueue(connection: Entity): void {
  open((close) => <Queue connection={connection} close={close} />);
}

function Queue({ connection: { id, component }, close }: { connection: Entity; close: Close }): ReactNode {
  const [query, [uuid, setUuid]] = [useOnce(['queue', id], () => listQueue(id)), useState<string>()];
  const [held, files] = [query.data?.queueSize, query.data?.flowFileSummaries ?? []];
  const current = files.find((file) => file.uuid === uuid);
  const part = held && files.length < held.objectCount ? `. These are the next ${files.length}.` : '';
  return (
    <Dialog
      size="large"
      onClose={close}
      title={component ? `${component.source?.name || 'Funnel'} → ${component.destination?.name || 'Funnel'}` : 'Queue'}
      subtitle={held && `${plural(held.objectCount, 'FlowFile')}, ${size(held.byteCount)}${part}`}
      actions={
        <>
          {component && <button onClick={() => configure('connections', id)}>Configure</button>}
          <button onClick={() => void query.refetch()}>
            <RefreshCw className={query.isFetching ? 'spin' : ''} />
            Refresh
          </button>
          <button disabled={!held?.objectCount} onClick={() => emptyQueues('connections', id, query.refetch)}>
            <Eraser />
            Empty queue
          </button>
        </>
      }
    >
      <div className="split">
        <div>
          {query.data?.failureReason && <Callout tone="warn">Some are missing: {query.data.failureReason}</Callout>}
          <Loaded query={query}>
            {() => (
              <Table
                rows={files}
                onOpen={(file) => setUuid(file.uuid)}
                isCurrent={(file) => file === current}
                empty={
                  <Empty title="No FlowFile is waiting">
                    {!!held?.objectCount && <p>Its destination has taken those that it counts.</p>}
                  </Empty>
                }
                columns={[
                  { title: '#', style: 'tight', cell: (it) => it.position },
                  {
                    title: 'Filename',
                    cell: (it) => (
                      <>
                        {it.filename ?? it.uuid} {it.penalized && <Pill tone="warn">penalized</Pill>}
                      </>
                    ),
                  },
                  ...nodeColumn(files),
                  { title: 'Size', style: 'number', cell: (it) => size(it.size) },
                  { title: 'Waited', style: 'number', cell: (it) => duration(it.queuedDuration) },
                ]}
              />
            )}
          </Loaded>
        </div>
        <div className="body">
          {current ? (
            <FlowFile path={url`/flowfile-queues/${id}/flowfiles/${current.uuid}`} file={current} />
          ) : (
            files.length > 0 && (
              <Empty title="Pick a FlowFile">
                <p>Its attributes and content appear here.</p>
              </Empty>
            )
          )}
        </div>
      </div>
    </Dialog>
  );
}

function FlowFile({ path, file }: { path: string; file: Queued }): ReactNode {
  const [query, [tab, setTab]] = [
    useFixed<{ flowFile: Queued }>(atNode(file, path)),
    useState<'Attributes' | 'Content'>('Attributes'),
  ];
  return (
    <>
      <div className="row ruled">
        <Tabs tabs={['Attributes', 'Content']} current={tab} onChange={setTab} />
        <button className="end quiet" onClick={() => openLineage(file, file.uuid)}>
          <Footprints />
          Lineage
        </button>
      </div>
      {tab === 'Content' ? (
        <Content path={atNode(file, `${path}/content`)} />
      ) : (
        <Loaded query={query}>
          {({ flowFile }) => (
            <div className="mono">
              <Facts rows={Object.entries(flowFile.attributes)} />
            </div>
          )}
        </Loaded>
      )}
    </>
  );
}
