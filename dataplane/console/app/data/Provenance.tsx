import { Footprints, Search } from 'lucide-react';
import { useState, type FormEvent, type ReactNode } from 'react';
import { get, pause, send } from '../api/client';
import { useOnce } from '../api/queries';
import { Page } from '../parts/controls';
import { Input, type Field } from '../parts/fields';
import { moment, plural, size } from '../parts/format';
import { Callout, Empty, Loaded, Loading } from '../parts/states';
import { Table } from '../parts/Table';
import { go, type Place } from '../shell/location';
import { EVENT_TYPES, EventType, type ProvenanceEvent } from './events';
import { openLineage } from './Lineage';
import { nodeColumn } from './nodes';

interface Inquiry {
  provenance: { id: string; finished: boolean; percentCompleted: number; results?: Results };
}

interface Results {
  provenanceEvents?: ProvenanceEvent[];
  total: string;
  errors?: string[];
}

/** Those with a capital are the API's own fields. */
const FIELDS: Field[] = [
  { name: 'ProcessorID', label: 'Component', placeholder: 'A name, path or id' },
  {
    name: 'EventType',
    label: 'Event type',
    choices: [['', 'Any'], ...EVENT_TYPES.map((type) => [type, type] as const)],
  },
  { name: 'Filename', label: 'Filename', placeholder: 'orders-*' },
  { name: 'attribute', label: 'Attribute', placeholder: 'name=pattern' },
  {
    name: 'minutes',
    label: 'Within',
    choices: [
      ['', 'All that is kept'],
      ['5', '5 minutes'],
      ['60', 'An hour'],
      ['1440', 'A day'],
    ],
  },
];
const MORE_FIELDS: Field[] = [
  { name: 'FlowFileUUID', label: 'FlowFile UUID' },
  { name: 'Relationship', label: 'Relationship' },
  { name: 'TransitURI', label: 'Transit URI' },
  { name: 'minimumFileSize', label: 'At least', placeholder: '1 KB' },
  { name: 'maximumFileSize', label: 'At most', placeholder: '10 MB' },
  { name: 'since', label: 'From', placeholder: '2031-03-14 09:00' },
  { name: 'until', label: 'Until', placeholder: '2031-03-14 10:00' },
];

function requestFor(query: URLSearchParams): object {
  const { attribute, minutes, since, until, minimumFileSize, maximumFileSize, ...searchTerms } =
    Object.fromEntries(query);
  const [, name, pattern = '*'] = /^([^=]+)(?:=(.+))?/s.exec(attribute ?? '') ?? [];
  if (name) searchTerms[`attribute:${name.trim()}`] = pattern;
  const time = (text?: string): string | undefined => text && (new Date(text).toJSON() ?? text);
  const startDate = time(since) ?? (minutes && new Date(Date.now() - Number(minutes) * 60_000).toJSON());
  return {
    searchTerms,
    startDate,
    endDate: time(until),
    minimumFileSize,
    maximumFileSize,
    maxResults: 1000,
    summarize: true,
  };
}

/** Leaving the page cancels it on the node. */
async function search(
  query: URLSearchParams,
  signal: AbortSignal,
  onProgress: (percent: number) => void,
): Promise<Results> {
  let { provenance } = await send<Inquiry>('POST', '/provenance', { provenance: { request: requestFor(query) } });
  const path = `/provenance/${provenance.id}`;
  try {
    while (!provenance.finished) {
      onProgress(provenance.percentCompleted);
      await pause(250);
      signal.throwIfAborted();
      provenance = (await get<Inquiry>(`${path}?summarize=true`)).provenance;
    }
  } finally {
    await send('DELETE', path);
  }
  const { results } = provenance;
  if (!results || (results.errors?.length && !results.provenanceEvents?.length))
    throw new Error(results?.errors?.join('\n'));
  return results;
}

export function Provenance({ query }: Place): ReactNode {
  const [percent, setPercent] = useState(0);
  const found = useOnce(['provenance', String(query)], (signal) => search(query, signal, setPercent));
  const submit = (terms: Record<string, string>): void =>
    String(new URLSearchParams(terms)) === String(query) ? void found.refetch() : go('provenance', terms);
  return (
    <Page
      title="Provenance"
      about="Every step of every FlowFile. Open an event for its lineage, its changes and a replay."
    >
      <Terms key={String(query)} query={query} onSubmit={submit} />
      {found.isFetching ? (
        <Loading>Searching… {percent > 0 && `${percent}%`}</Loading>
      ) : (
        <Loaded query={found}>
          {({ provenanceEvents: events = [], total, errors = [] }) => (
            <>
              {errors.length > 0 && <Callout tone="warn">Some events are missing: {errors.join('; ')}</Callout>}
              {events.length > 0 && (
                <p className="muted">
                  {total.endsWith('+')
                    ? `The newest ${plural(events.length, 'event')}. Narrow the search for older ones.`
                    : plural(events.length, 'event')}
                </p>
              )}
              <Table
                rows={events}
                onOpen={(event) => openLineage(event, event.flowFileUuid, event.id)}
                empty={
                  <Empty icon={Footprints} title="No event matches">
                    <p>Events appear once data has moved, and are kept up to an age and a size.</p>
                  </Empty>
                }
                columns={[
                  { title: 'Time', style: 'tight', cell: (it) => moment(it.eventTimestamp) },
                  { title: 'Type', style: 'tight', cell: (it) => <EventType event={it} /> },
                  {
                    title: 'Component',
                    cell: (it) => (
                      <>
                        {it.componentName}{' '}
                        {it.componentType !== it.componentName && <span className="muted">{it.componentType}</span>}
                      </>
                    ),
                  },
                  ...nodeColumn(events),
                  { title: 'FlowFile', style: 'mono', cell: (it) => it.flowFileUuid },
                  {
                    title: 'Size',
                    style: 'number',
                    cell: (it) => it.fileSizeBytes !== undefined && size(it.fileSizeBytes),
                  },
                ]}
              />
            </>
          )}
        </Loaded>
      )}
    </Page>
  );
}

function Terms({
  query,
  onSubmit,
}: {
  query: URLSearchParams;
  onSubmit: (terms: Record<string, string>) => void;
}): ReactNode {
  const [terms, setTerms] = useState(Object.fromEntries(query));
  const [hasMore, setHasMore] = useState(MORE_FIELDS.some(({ name }) => query.has(name)));
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    onSubmit(Object.fromEntries(Object.entries(terms).filter(([, value]) => value)));
  };
  return (
    <form className="panel terms" role="search" onSubmit={submit}>
      {[...FIELDS, ...(hasMore ? MORE_FIELDS : [])].map((field) => (
        <Input
          key={field.name}
          field={field}
          value={terms[field.name]}
          onChange={(value) => setTerms({ ...terms, [field.name]: String(value) })}
        />
      ))}
      <div className="row">
        {!hasMore && (
          <button type="button" onClick={() => setHasMore(true)}>
            More
          </button>
        )}
        <button className="primary">
          <Search />
          Search
        </button>
      </div>
    </form>
  );
}
