import { RotateCcw } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { atNode, send } from '../api/client';
import { ask } from '../parts/ask';
import { Facts, Tabs } from '../parts/controls';
import { Select, type Choice } from '../parts/fields';
import { duration, moment, size } from '../parts/format';
import { notify } from '../parts/notices';
import { Callout, Empty } from '../parts/states';
import { reveal } from '../shell/location';
import { Content } from './Content';
import { AttributeDifferences, ContentDifferences } from './differences';
import { EventType, type ProvenanceEvent } from './events';

interface Props {
  event: ProvenanceEvent;
  family: ProvenanceEvent[];
  onReplay: () => void;
}

/** A FlowFile on one side of an event. */
interface Side {
  attributes: Map<string, string>;
  /** There is none if the node no longer has the content. */
  path?: string;
}

const TABS = ['Attributes', 'Content', 'Content changes', 'Details'] as const;

function sideOf(event: ProvenanceEvent, side: 'input' | 'output'): Side {
  const pairs = (event.attributes ?? []).map(
    (it) => [it.name, side === 'input' ? it.previousValue : it.value] as const,
  );
  return {
    attributes: new Map(pairs.filter((pair): pair is [string, string] => pair[1] !== null)),
    path: event[`${side}ContentAvailable`]
      ? atNode(event, `/provenance-events/${event.id}/content/${side}`)
      : undefined,
  };
}

export function EventPanel({ event, family, onReplay }: Props): ReactNode {
  const [[tab, setTab], [otherId, setOtherId]] = [useState<(typeof TABS)[number]>('Attributes'), useState('')];
  const others = family.filter((it) => it !== event && it.attributes);
  const other = others.find((it) => it.id === otherId);
  const [before, after] = [other ? sideOf(other, 'output') : sideOf(event, 'input'), sideOf(event, 'output')];
  const steps = others.map((it): Choice => [it.id, `after ${it.eventType} at ${it.componentName} (event ${it.id})`]);
  const gone = (
    <Empty title="There is no content to show">
      <p>The FlowFile had none on that side, or the archive no longer has it.</p>
    </Empty>
  );
  const replay = (): void =>
    ask({
      title: 'Replay this FlowFile?',
      text: `A copy of what ${event.componentName} took goes back into the connection that it came from, so all that follows happens again.`,
      verb: 'Replay',
      submit: async () => {
        await send('POST', '/provenance-events/replays', {
          eventId: event.eventId,
          clusterNodeId: event.clusterNodeId,
        });
        notify('Replayed');
        onReplay();
      },
    });
  const body = (): ReactNode => {
    if (tab === 'Details') return <Details event={event} />;
    if (!event.attributes) return <Empty title="You may not see this component's data" />;
    if (tab === 'Content') return after.path ? <Content path={after.path} /> : gone;
    const isSame = !other && event.contentEqual;
    const changes = isSame ? (
      <Empty title="The content is the same" />
    ) : before.path && after.path ? (
      <ContentDifferences paths={[before.path, after.path]} />
    ) : (
      gone
    );
    return (
      <>
        <div className="row">
          <span className="muted nowrap">Compared with</span>
          <Select
            label="Compared with"
            value={other?.id ?? ''}
            choices={[['', 'before this step'], ...steps]}
            onChange={setOtherId}
          />
        </div>
        {event.attributesComplete === false && (
          <Callout tone="warn">Its first events have been deleted, so only later attributes are known.</Callout>
        )}
        {tab === 'Attributes' ? <AttributeDifferences before={before.attributes} after={after.attributes} /> : changes}
      </>
    );
  };
  return (
    <div className="body" role="region" aria-label="Event">
      <div className="row">
        <EventType event={event} />
        <h3 className="grow">{event.componentName}</h3>
        <button className="primary" disabled={!event.replayAvailable} onClick={replay}>
          <RotateCcw />
          Replay
        </button>
      </div>
      {event.replayExplanation && <p className="help">{event.replayExplanation}</p>}
      <div className="ruled">
        <Tabs tabs={TABS} current={tab} onChange={setTab} />
      </div>
      {body()}
    </div>
  );
}

function Details({ event }: { event: ProvenanceEvent }): ReactNode {
  const { groupId, componentId, fileSizeBytes, lineageDuration } = event;
  const link = groupId ? (
    <button className="link" onClick={() => reveal(groupId, componentId)}>
      Show on the canvas
    </button>
  ) : (
    'It has left the flow.'
  );
  return (
    <Facts
      rows={[
        ['Time', moment(event.eventTimestamp)],
        ['Event', event.id],
        ['Node', event.clusterNodeAddress],
        [
          'Component',
          <div key="component" className="row">
            {event.componentType} {link}
          </div>,
        ],
        ['Relationship', event.relationship],
        ['Transit URI', event.transitUri],
        ['Details', event.details],
        ['FlowFile', event.flowFileUuid],
        ['Parents', event.parentUuids?.join('\n') || undefined],
        ['Size', fileSizeBytes === undefined ? undefined : size(fileSizeBytes)],
        ['Age', lineageDuration === undefined ? undefined : duration(lineageDuration)],
      ]}
    />
  );
}
