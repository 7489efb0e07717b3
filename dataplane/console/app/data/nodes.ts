import type { OnNode } from '../api/client';
import type { Column } from '../parts/Table';

/** Outside a cluster there is none. */
export function nodeColumn(rows: OnNode[]): Column<OnNode>[] {
  return rows.some((it) => it.clusterNodeId)
    ? [{ title: 'Node', style: 'tight', cell: (it) => it.clusterNodeAddress }]
    : [];
}
