import type { ReactNode } from 'react';
import { send, url } from '../api/client';
import { refresh, useApi } from '../api/queries';
import { ask } from '../parts/ask';
import { Page, Pill, type Tone } from '../parts/controls';
import { clock, count, sentence, size } from '../parts/format';
import { Empty, Loaded } from '../parts/states';
import { Table } from '../parts/Table';

interface Member {
  nodeId: string;
  address: string;
  apiPort: number;
  status: string;
  heartbeat?: string;
  flowFilesQueued?: number;
  bytesQueued?: number;
  roles?: string[];
  isThisNode: boolean;
  reason: string;
  version?: string;
}

const TONES: Record<string, Tone> = { CONNECTED: 'good', DISCONNECTED: 'bad', OFFLOADED: 'plain' };

/** A verb, the states that it applies to, the state that it asks for, and what follows. */
const MOVES: [string, string[], string | undefined, string][] = [
  ['Connect', ['DISCONNECTED', 'OFFLOADED'], 'CONNECTING', "It takes the cluster's flow, and its share of the work."],
  [
    'Disconnect',
    ['CONNECTED', 'CONNECTING'],
    'DISCONNECTING',
    'It keeps its queues, and no longer follows changes to the flow.',
  ],
  [
    'Offload',
    ['CONNECTED', 'DISCONNECTED'],
    'OFFLOADING',
    'It stops its components, and hands its FlowFiles to the other nodes.',
  ],
  [
    'Remove',
    ['DISCONNECTED', 'OFFLOADED'],
    undefined,
    'The cluster forgets it. What it still holds stays on its disks.',
  ],
];

const nameOf = ({ address, apiPort }: Member): string => `${address}:${apiPort}`;

export function Cluster(): ReactNode {
  const actions = (member: Member): ReactNode =>
    MOVES.filter(([, from]) => from.includes(member.status)).map(([verb, , status, text]) => {
      const [{ nodeId }, path] = [member, url`/controller/cluster/nodes/${member.nodeId}`];
      const submit = (): Promise<void> =>
        (status ? send('PUT', path, { node: { nodeId, status } }) : send('DELETE', path)).then(refresh);
      return (
        <button
          key={verb}
          onClick={() =>
            ask({ title: `${verb} ${nameOf(member)}?`, text, verb, isDangerous: verb !== 'Connect', submit })
          }
        >
          {verb}
        </button>
      );
    });
  return (
    <Page title="Cluster" about="The nodes that run this flow.">
      <Loaded query={useApi<{ cluster: { nodes: Member[] } }>('/controller/cluster', 2000)}>
        {({ cluster }) => (
          <Table
            rows={cluster.nodes}
            empty={<Empty title="It has no nodes" />}
            columns={[
              {
                title: 'Node',
                cell: (it) => (
                  <>
                    <strong>{nameOf(it)}</strong> {it.isThisNode && <span className="muted">this one</span>}
                    {it.reason && <p className="help">{it.reason}</p>}
                  </>
                ),
              },
              {
                title: 'State',
                cell: (it) => (
                  <Pill tone={TONES[it.status] ?? 'warn'}>
                    <i />
                    {sentence(it.status)}
                  </Pill>
                ),
              },
              { title: 'Roles', cell: (it) => it.roles?.join(', ') },
              { title: 'Version', cell: (it) => it.version },
              { title: 'Last heard', cell: (it) => it.heartbeat && clock(it.heartbeat) },
              {
                title: 'Queued',
                style: 'number',
                cell: (it) => it.heartbeat && `${count(it.flowFilesQueued ?? 0)} · ${size(it.bytesQueued ?? 0)}`,
              },
              { title: 'Actions', style: 'actions', cell: actions },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}
