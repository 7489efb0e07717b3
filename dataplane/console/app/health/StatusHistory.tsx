import { ChartLine } from 'lucide-react';
import type { ReactNode } from 'react';
import { pathOf } from '../api/edits';
import { useApi } from '../api/queries';
import type { Kind } from '../api/types';
import { compact, duration, size } from '../parts/format';
import { Empty, Loaded } from '../parts/states';
import { Chart } from './Chart';

interface History {
  statusHistory: {
    fieldDescriptors: { field: string; label: string; formatter: string }[];
    aggregateSnapshots: { timestamp: number; statusMetrics: Record<string, number> }[];
  };
}

/** A chart for each figure that has been anything but zero. */
export function StatusHistory({ kind, id }: { kind: Kind; id: string }): ReactNode {
  const draw = ({ statusHistory: { fieldDescriptors, aggregateSnapshots: samples } }: History): ReactNode => {
    const fields = fieldDescriptors.filter(({ field }) => samples.some((it) => it.statusMetrics[field]));
    if (samples.length < 2 || !fields.length) {
      return (
        <Empty icon={ChartLine} title="There is no history yet">
          <p>The node takes a sample each minute, and forgets them at a restart.</p>
        </Empty>
      );
    }
    return (
      <div className="charts">
        {fields.map(({ field, label, formatter }) => (
          <Chart
            key={field}
            isBytes={formatter === 'DATA_SIZE'}
            title={label.replace(', nanos', '')}
            times={samples.map((it) => it.timestamp)}
            series={[{ name: label, values: samples.map((it) => it.statusMetrics[field]) }]}
            format={
              field.endsWith('Nanos') ? (nanos) => duration(nanos / 1e6) : formatter === 'DATA_SIZE' ? size : compact
            }
          />
        ))}
      </div>
    );
  };
  return <Loaded query={useApi<History>(`/flow${pathOf(kind, id)}/status/history`, 30_000)}>{draw}</Loaded>;
}
