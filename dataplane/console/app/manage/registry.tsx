import { GitBranch } from 'lucide-react';
import type { ReactNode } from 'react';
import { url } from '../api/client';
import { useApi } from '../api/queries';
import { Pill } from '../parts/controls';
import { moment } from '../parts/format';
import { Empty, Loaded } from '../parts/states';
import { Table } from '../parts/Table';

export interface Shelf {
  bucketId: string;
  flowId: string;
}

interface Versions {
  versionedFlowSnapshotMetadataSet: {
    versionedFlowSnapshotMetadata: { version: string; timestamp: number; author: string; comments: string };
  }[];
}

export const BUCKETS = '/flow/registries/git/buckets';

/** Shows its children only if the node has a registry. */
export function WithRegistry({ children }: { children: ReactNode }): ReactNode {
  const none = (
    <Empty icon={GitBranch} title="This node has no registry of flows">
      <p>
        Start it with <code>--flow-registry DIR</code>, a git work tree.
      </p>
    </Empty>
  );
  return (
    <Loaded query={useApi<{ registries: unknown[] }>('/flow/registries')}>
      {({ registries }) => (registries.length ? children : none)}
    </Loaded>
  );
}

export function VersionList({
  shelf,
  current,
  verb,
  onPick,
}: {
  shelf: Shelf;
  current?: string;
  verb: string;
  onPick: (version: string) => void;
}): ReactNode {
  return (
    <Loaded query={useApi<Versions>(BUCKETS + url`/${shelf.bucketId}/flows/${shelf.flowId}/versions`)}>
      {(reply) => (
        <Table
          rows={reply.versionedFlowSnapshotMetadataSet.map((it) => it.versionedFlowSnapshotMetadata)}
          empty={<Empty title="It has no versions" />}
          columns={[
            { title: 'Version', style: 'tight', cell: (it) => <code>{it.version.slice(0, 7)}</code> },
            {
              title: 'Comments',
              cell: (it) => (
                <>
                  {it.comments}
                  <p className="help">
                    {it.author}, {moment(it.timestamp).slice(0, 16)}
                  </p>
                </>
              ),
            },
            {
              title: 'Actions',
              style: 'actions',
              cell: ({ version }) =>
                version === current ? (
                  <Pill tone="good">Current</Pill>
                ) : (
                  <button onClick={() => onPick(version)}>{verb}</button>
                ),
            },
          ]}
        />
      )}
    </Loaded>
  );
}
