import { Cloud } from 'lucide-react';
import type { ReactNode } from 'react';
import { url } from '../api/client';
import { useApi } from '../api/queries';
import type { Bulletin } from '../api/types';
import type { ProvenanceEvent } from '../data/events';
import { Pill } from '../parts/controls';
import { count, moment, size } from '../parts/format';
import { Empty, Loaded } from '../parts/states';
import { Table } from '../parts/Table';
import { reveal } from '../shell/location';

interface Port {
  id: string;
  name: string;
  elementId: string;
  groupId: string;
  sends: boolean;
  runStatus: string;
  /** A remote port has these two, and a public one has `allow`. */
  urls: string[] | null;
  transport: string | null;
  allow: string[] | null;
  flowFiles: number;
  bytes: number;
  inFlight: number | null;
  bulletins: Bulletin[];
}

export function Peers(): ReactNode {
  return (
    <Loaded query={useApi<{ listeners: Record<string, string>; ports: Port[] }>('/penstock/site-to-site', 2000)}>
      {({ listeners, ports }) => (
        <>
          <div className="row muted">
            {Object.keys(listeners).length
              ? 'This node listens on'
              : 'This node does not listen for peers. It does with --quic or --nifi-http.'}
            {Object.entries(listeners).map(([name, address]) => (
              <Pill key={name} tone="info">
                {name} {address}
              </Pill>
            ))}
          </div>
          <Table
            rows={ports}
            onOpen={(it) => reveal(it.groupId, it.elementId)}
            empty={<Empty icon={Cloud} title="The flow has no remote groups or public ports" />}
            columns={[
              {
                title: 'Port',
                cell: (it) => (
                  <>
                    <strong>{it.name}</strong>
                    <p className="help">
                      {it.sends ? 'Sends' : 'Receives'}
                      {it.transport ? ` by ${it.transport}` : ' as a public port'}
                    </p>
                  </>
                ),
              },
              { title: 'Peers', cell: (it) => it.urls?.join(', ') ?? (it.allow?.join(', ') || 'Any that can connect') },
              {
                title: 'State',
                cell: (it) => (
                  <>
                    <Pill tone={it.bulletins.length ? 'bad' : it.runStatus === 'Running' ? 'good' : 'plain'}>
                      {it.runStatus}
                    </Pill>
                    <p className="help bad">{it.bulletins.at(-1)?.bulletin?.message}</p>
                  </>
                ),
              },
              { title: 'Last transfer', cell: (it) => <LastTransfer id={it.id} /> },
              { title: 'In flight', style: 'number', cell: (it) => (it.inFlight === null ? '–' : count(it.inFlight)) },
              { title: 'Since the start', style: 'number', cell: (it) => `${count(it.flowFiles)} · ${size(it.bytes)}` },
            ]}
          />
        </>
      )}
    </Loaded>
  );
}

/** Provenance knows who the peer was. */
function LastTransfer({ id }: { id: string }): ReactNode {
  const { data, error } = useApi<{ latestProvenanceEvents: { provenanceEvents: ProvenanceEvent[] } }>(
    url`/provenance-events/latest/${id}`,
    15_000,
  );
  const event = data?.latestProvenanceEvents.provenanceEvents.find((it) => it.transitUri);
  if (!event) return <span className="muted">{error ? 'Not known' : data && 'None'}</span>;
  return (
    <>
      {moment(event.eventTimestamp)}
      <p className="help">{event.transitUri}</p>
    </>
  );
}
