import { useEffect, type ReactNode } from 'react';
import { useApi } from '../api/queries';
import { Meter } from '../parts/controls';
import { compact, count, duration, plural, size } from '../parts/format';
import { Callout, Loaded } from '../parts/states';
import { useStore } from '../parts/store';
import { Table } from '../parts/Table';
import { Chart } from './Chart';
import { QUANTILES, record, samples, type Sample, type Vitals } from './vitals';

const LATENCIES = [
  ['acknowledge', 'Commit to acknowledgement'],
  ['flush', 'Journal flush'],
  ['session', 'Session'],
] as const;

export function Overview(): ReactNode {
  const [query, all] = [useApi<Vitals>('/penstock/vitals', 1000), useStore(samples)];
  useEffect(() => query.data && record(query.data), [query.data]);
  const times = all.map((it) => it.time);
  const chart = (
    title: string,
    pick: (sample: Sample) => number,
    format: (value: number) => string,
    isBytes?: boolean,
  ): ReactNode => (
    <Chart
      title={title}
      times={times}
      series={[{ name: title, values: all.map(pick) }]}
      format={format}
      isBytes={isBytes}
    />
  );
  return (
    <Loaded query={query}>
      {(vitals) => (
        <>
          {!vitals.accepting && (
            <Callout tone="bad">A full disk holds the sources. Storage shows what takes the space.</Callout>
          )}
          {vitals.failing > 0 && (
            <Callout tone="bad">{plural(vitals.failing, 'component')} cannot run. Bulletins say why.</Callout>
          )}
          {vitals.damage > 0 && (
            <Callout tone="bad">
              The node has found damage on disk, and set {plural(vitals.quarantined, 'FlowFile')} aside. Its /health
              names the files.
            </Callout>
          )}
          <div className="tiles">
            <Tile
              label="Up for"
              value={duration(vitals.uptimeMs)}
              note={vitals.accepting ? 'and taking data' : 'and not taking data'}
            />
            <Tile label="Queued" value={count(vitals.flowFilesQueued)} note={size(vitals.bytesQueued)} />
            <Tile
              label="Transferred"
              value={compact(vitals.flowFilesTransferred)}
              note={`${size(vitals.bytesTransferred)}, over all connections`}
            />
            <Tile
              label="FlowFiles in memory"
              value={size(vitals.shards.reduce((sum, it) => sum + it.residentBytes, 0))}
              note={`The node may use ${size(vitals.memoryBytes)}`}
            />
          </div>
          <div className="charts">
            {chart(
              'FlowFiles transferred',
              (it) => it.files,
              (rate) => `${compact(rate)}/s`,
            )}
            {chart(
              'Content transferred',
              (it) => it.bytes,
              (rate) => `${size(rate)}/s`,
              true,
            )}
            {chart('Backlog', (it) => it.queued, compact)}
            {LATENCIES.map(([name, title]) => (
              <Chart
                key={name}
                title={title}
                times={times}
                format={duration}
                idle={all.length < 2 ? undefined : 'Nothing has waited for this'}
                series={QUANTILES.map((share, place) => ({
                  name: `p${share * 100}`,
                  values: all.map((it) => it.latencies[name][place]),
                }))}
              />
            ))}
          </div>
          <Table
            rows={(all.at(-1)?.shards ?? []).map((shard, place) => ({ ...shard, place }))}
            empty={null}
            columns={[
              { title: 'Shard', style: 'tight', cell: (it) => it.place },
              {
                title: 'CPU',
                cell: (it) =>
                  it.cpuPercent === undefined ? (
                    'Not known'
                  ) : (
                    <div className="row">
                      <Meter label={`CPU of shard ${it.place}`} percent={it.cpuPercent} />
                      <span className="percent">{Math.round(it.cpuPercent)}%</span>
                    </div>
                  ),
              },
              { title: 'Sessions', style: 'number', cell: (it) => `${compact(it.sessions)}/s` },
              { title: 'Journal', style: 'number', cell: (it) => `${size(it.journalBytes)}/s` },
              { title: 'Handed over', style: 'number', cell: (it) => `${compact(it.handedOver)}/s` },
              { title: 'Memory', style: 'number', cell: (it) => size(vitals.shards[it.place]?.residentBytes ?? 0) },
            ]}
          />
        </>
      )}
    </Loaded>
  );
}

function Tile({ label, value, note }: Record<'label' | 'value' | 'note', string>): ReactNode {
  return (
    <div className="panel tile">
      <span className="muted">{label}</span>
      <b>{value}</b>
      <span className="help">{note}</span>
    </div>
  );
}
