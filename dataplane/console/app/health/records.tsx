/** The node's lists: bulletins, counters and the audit. */

import { CircleCheck, RotateCcw } from 'lucide-react';
import type { ReactNode } from 'react';
import { send, url } from '../api/client';
import { refresh, useApi } from '../api/queries';
import type { Bulletin } from '../api/types';
import { IconButton, Pill } from '../parts/controls';
import { clock, count, moment, sentence } from '../parts/format';
import { attempt } from '../parts/notices';
import { Empty, Loaded } from '../parts/states';
import { Table } from '../parts/Table';
import { reveal } from '../shell/location';

export function Bulletins(): ReactNode {
  return (
    <Loaded query={useApi<{ bulletinBoard: { bulletins: Bulletin[] } }>('/flow/bulletin-board?limit=1000', 2000)}>
      {({ bulletinBoard }) => (
        <Table
          rows={bulletinBoard.bulletins.toReversed()}
          onOpen={(it) => reveal(it.groupId, it.sourceId)}
          empty={<Empty icon={CircleCheck} title="No warning or error in the last five minutes" />}
          columns={[
            { title: 'Time', style: 'tight', cell: (it) => clock(it.timestampIso) },
            {
              title: 'Level',
              style: 'tight',
              cell: ({ bulletin }) =>
                bulletin && <Pill tone={bulletin.level === 'ERROR' ? 'bad' : 'warn'}>{sentence(bulletin.level)}</Pill>,
            },
            { title: 'Component', style: 'tight', cell: (it) => it.bulletin?.sourceName ?? it.sourceId },
            { title: 'Message', cell: (it) => it.bulletin?.message ?? 'You may not see it.' },
          ]}
        />
      )}
    </Loaded>
  );
}

type Counter = Record<'id' | 'context' | 'name' | 'value', string>;

export function Counters(): ReactNode {
  const reset = ({ id }: Counter): void => attempt(send('PUT', url`/counters/${id}`).then(refresh));
  return (
    <Loaded query={useApi<{ counters: { aggregateSnapshot: { counters: Counter[] } } }>('/counters', 2000)}>
      {({ counters }) => (
        <Table
          rows={counters.aggregateSnapshot.counters}
          empty={<Empty title="No component has counted anything" />}
          columns={[
            { title: 'Counter', cell: (it) => it.name },
            { title: 'Of', cell: (it) => it.context },
            { title: 'Value', style: 'number', cell: (it) => it.value },
            {
              title: 'Actions',
              style: 'actions',
              cell: (it) => <IconButton icon={RotateCcw} label={`Reset ${it.name}`} onClick={() => reset(it)} />,
            },
          ]}
        />
      )}
    </Loaded>
  );
}

interface Action {
  timestamp: string;
  action?: {
    userIdentity: string;
    operation: string;
    sourceName: string;
    sourceType: string;
    actionDetails?: { name: string; previousValue?: string | null; value?: string | null } | null;
  } | null;
}

export function Audit(): ReactNode {
  const details = ({ action }: Action): ReactNode => {
    const { name, previousValue, value } = action?.actionDetails ?? {};
    return (
      name && (
        <>
          {name}
          {previousValue && <del>{previousValue}</del>}
          {value && <ins>{value}</ins>}
        </>
      )
    );
  };
  return (
    <Loaded query={useApi<{ history: { total: number; actions: Action[] } }>('/flow/history?count=1000', 10_000)}>
      {({ history: { total, actions } }) => (
        <>
          {total > actions.length && (
            <p className="muted">
              The newest {count(actions.length)} of {count(total)}.
            </p>
          )}
          <Table
            rows={actions}
            empty={<Empty title="Nobody has changed anything" />}
            columns={[
              { title: 'Time', style: 'tight', cell: (it) => moment(it.timestamp).slice(0, 19) },
              { title: 'User', cell: (it) => it.action?.userIdentity },
              { title: 'Did', style: 'tight', cell: (it) => it.action?.operation ?? 'Something that you may not see' },
              {
                title: 'To',
                cell: (it) => (
                  <>
                    {it.action?.sourceName} <span className="muted">{it.action?.sourceType}</span>
                  </>
                ),
              },
              { title: 'Change', style: 'mono', cell: details },
            ]}
          />
        </>
      )}
    </Loaded>
  );
}
