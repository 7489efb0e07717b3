import type { ReactNode } from 'react';
import { useApi } from '../api/queries';
import { Pill } from '../parts/controls';
import { count, sentence, size } from '../parts/format';
import { Empty, Loaded } from '../parts/states';
import { Table } from '../parts/Table';
import { reveal } from '../shell/location';

interface Volumes {
  volumes: { path: string; roomBytes: number; failed: boolean; holds: Record<string, number> }[];
  archiveBytes: number;
  queues: { id: string; groupId: string; ends: string[]; flowFilesQueued: number; bytesQueued: number }[];
}

const KINDS = Object.entries({
  content: 'Large content, queued or in the archive',
  journal: 'Recent commits, with small content',
  provenance: 'Older events',
  swap: 'Backlog beyond memory',
  reserve: 'Set aside to drain a full disk',
  history: 'Earlier flows, and the audit',
  quarantine: 'Copies of damaged files',
});

export function Storage(): ReactNode {
  return (
    <Loaded query={useApi<Volumes>('/penstock/volumes', 5000)}>
      {({ volumes, archiveBytes, queues }) => (
        <>
          {volumes.map(({ path, roomBytes, failed, holds }) => (
            <section key={path} className="panel stack">
              <div className="row">
                <h3 className="mono">{path}</h3>
                {failed && <Pill tone="bad">avoided after a failed write</Pill>}
                <span className="muted end nowrap">
                  {size(Object.values(holds).reduce((sum, it) => sum + it, 0))} used, with room for {size(roomBytes)}{' '}
                  more
                </span>
              </div>
              <div className="shares">
                {KINDS.map(
                  ([kind], place) =>
                    !!holds[kind] && (
                      <div key={kind} className={`series-${place}`} style={{ flexGrow: holds[kind] }} title={kind} />
                    ),
                )}
              </div>
              <div className="legend">
                {KINDS.map(([kind, meaning], place) => (
                  <div key={kind} className={`series-${place}`}>
                    <span>
                      <i />
                      {sentence(kind)} <b>{size(holds[kind] ?? 0)}</b>
                    </span>
                    <p className="help">{meaning}</p>
                  </div>
                ))}
              </div>
            </section>
          ))}
          <div className="section">
            <h2>Largest queues</h2>
            <p className="muted">
              Queued content stays until it moves on. The archive, which goes first when space is short, has{' '}
              {size(archiveBytes)}.
            </p>
          </div>
          <Table
            rows={queues}
            onOpen={(it) => reveal(it.groupId, it.id)}
            empty={<Empty title="Nothing is queued" />}
            columns={[
              { title: 'Connection', cell: (it) => it.ends.map((end) => end || 'Funnel').join(' → ') },
              { title: 'FlowFiles', style: 'number', cell: (it) => count(it.flowFilesQueued) },
              { title: 'Content', style: 'number', cell: (it) => size(it.bytesQueued) },
            ]}
          />
        </>
      )}
    </Loaded>
  );
}
