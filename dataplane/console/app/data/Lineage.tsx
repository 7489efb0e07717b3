import { Handle, Position, ReactFlow, ReactFlowProvider, type Edge, type Node, type NodeProps } from '@xyflow/react';
import { useMemo, useState, type ReactNode } from 'react';
import { atNode, get, url, type OnNode } from '../api/client';
import { useOnce } from '../api/queries';
import { arrange } from '../canvas/layout';
import { Dialog, open, type Close } from '../parts/dialogs';
import { clock, plural } from '../parts/format';
import { Empty, Loaded } from '../parts/states';
import { EventPanel } from './EventPanel';
import { EventType, type ProvenanceEvent } from './events';

interface Family {
  isCut: boolean;
  provenanceEvents: ProvenanceEvent[];
}

type Step = Node<{ event: ProvenanceEvent }>;

const STEP = { width: 260, height: 56 };
const NODE_TYPES = { step: StepNode };
const MOST_EVENTS = 400;

export function openLineage(node: OnNode, uuid: string, event?: string): void {
  open((close) => <Lineage node={node} uuid={uuid} first={event} close={close} />);
}

/** The event that was asked for is in it, even if the lineage was cut before that. */
async function familyOf(node: OnNode, uuid: string, id?: string): Promise<Family> {
  const family = await get<Family>(atNode(node, url`/penstock/lineage/${uuid}?limit=${MOST_EVENTS}`));
  if (id && family.provenanceEvents.every((event) => event.id !== id)) {
    family.provenanceEvents.push(
      (await get<{ provenanceEvent: ProvenanceEvent }>(atNode(node, url`/provenance-events/${id}`))).provenanceEvent,
    );
  }
  const { clusterNodeId, clusterNodeAddress } = node;
  const provenanceEvents = family.provenanceEvents.map((it) => ({ ...it, clusterNodeId, clusterNodeAddress }));
  return { ...family, provenanceEvents };
}

function Lineage({
  node,
  uuid,
  first,
  close,
}: {
  node: OnNode;
  uuid: string;
  first?: string;
  close: Close;
}): ReactNode {
  const [query, [id, setId]] = [useOnce(['lineage', uuid, first], () => familyOf(node, uuid, first)), useState(first)];
  const events = query.data?.provenanceEvents ?? [];
  const current = events.find((event) => event.id === id) ?? events.findLast((event) => event.flowFileUuid === uuid);
  const extent =
    query.data && ` · ${plural(events.length, 'event')}${query.data.isCut ? ', and more that are not shown' : ''}`;
  return (
    <Dialog title="Lineage" subtitle={`${uuid}${extent ?? ''}`} size="large" onClose={close}>
      <Loaded query={query}>
        {() =>
          current ? (
            <div className="split">
              <div className="lineage">
                <ReactFlowProvider>
                  <Tree events={events} current={current.id} onPick={setId} />
                </ReactFlowProvider>
              </div>
              <EventPanel event={current} family={events} onReplay={() => void query.refetch()} />
            </div>
          ) : (
            <Empty title="It has no events that you may see" />
          )
        }
      </Loaded>
    </Dialog>
  );
}

/** Each event follows the last of its own FlowFile, or else those of its parents. */
function linksOf(events: ProvenanceEvent[]): Edge[] {
  const latest = new Map<string, string>();
  return events.flatMap(({ id, eventType, flowFileUuid, parentUuids = [] }) => {
    const sources = [...new Set([flowFileUuid, ...parentUuids])].flatMap((uuid) => latest.get(uuid) ?? []);
    // Nothing follows from a DROP, though a merge records it before the JOIN.
    if (eventType !== 'DROP') latest.set(flowFileUuid, id);
    return sources.map((source) => ({ id: `${source}-${id}`, source, target: id, selectable: false }));
  });
}

function Tree({
  events,
  current,
  onPick,
}: {
  events: ProvenanceEvent[];
  current: string;
  onPick: (id: string) => void;
}): ReactNode {
  const [edges, positions] = useMemo(() => {
    const links = linksOf(events);
    return [
      links,
      arrange(
        events.map(({ id }) => ({ id, ...STEP })),
        links,
        { width: 0, height: 0 },
        30,
      ).positions,
    ] as const;
  }, [events]);
  const nodes = useMemo(
    () =>
      events.map((event): Step => {
        const [position = { x: 0, y: 0 }, ariaLabel] = [
          positions[event.id],
          `${event.eventType} at ${event.componentName}`,
        ];
        return {
          id: event.id,
          type: 'step',
          position,
          ...STEP,
          measured: STEP,
          ariaLabel,
          selected: event.id === current,
          data: { event },
        };
      }),
    [events, positions, current],
  );
  const pick = (target: EventTarget): void => {
    const id = (target as HTMLElement).closest('.react-flow__node')?.getAttribute('data-id');
    if (id) onPick(id);
  };
  return (
    <ReactFlow
      nodes={nodes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      nodesDraggable={false}
      nodesConnectable={false}
      edgesFocusable={false}
      deleteKeyCode={null}
      minZoom={0.1}
      fitView
      fitViewOptions={{ minZoom: 0.6, maxZoom: 1, nodes: events.length > 14 ? [{ id: current }] : undefined }}
      onNodeClick={(_, node) => onPick(node.id)}
      onKeyUp={(event) => (event.key === 'Enter' || event.key === ' ') && pick(event.target)}
    ></ReactFlow>
  );
}

function StepNode({ data: { event } }: NodeProps<Step>): ReactNode {
  return (
    <div className="card step">
      <div className="row">
        <EventType event={event} />
        <small className="end">{clock(event.eventTimestamp)}</small>
      </div>
      <strong>{event.componentName}</strong>
      <Handle type="target" position={Position.Top} className="unseen" />
      <Handle type="source" position={Position.Bottom} className="unseen" />
    </div>
  );
}
