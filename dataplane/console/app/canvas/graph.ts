/** A group's canvas as nodes and edges. */

import type { Edge, Node } from '@xyflow/react';
import type { Canvas, Connection, Entity, Kind, NodeList, Point } from '../api/types';

export interface Element {
  kind: Kind;
  entity: Entity;
}

/** `home` is where it is drawn while nobody drags it. */
export type FlowNode = Node<{ kind: Kind; entity: Entity; home: Point }> & { width: number; height: number };

/** Connections between the same two nodes each have a lane, counted from the middle. */
export type FlowEdge = Edge<{ entity: Connection; bends: Point[]; lane: number }> & { data: object };

export interface Graph {
  nodes: FlowNode[];
  edges: FlowEdge[];
}

/** The sizes are NiFi's, so that a flow looks as its author laid it out. Labels come first, and lie beneath. */
const SHAPES: [NodeList, Kind, number, number][] = [
  ['labels', 'labels', 220, 72],
  ['processGroups', 'process-groups', 384, 176],
  ['remoteProcessGroups', 'remote-process-groups', 384, 176],
  ['processors', 'processors', 352, 128],
  ['inputPorts', 'input-ports', 240, 48],
  ['outputPorts', 'output-ports', 240, 48],
  ['funnels', 'funnels', 48, 48],
];

export function sizeOf(kind: Kind): { width: number; height: number } {
  const [, , width = 0, height = 0] = SHAPES.find((shape) => shape[1] === kind) ?? [];
  return { width, height };
}

export function nounOf(kind: Kind): string {
  return kind.slice(0, -1).replace('process-', '').replace('controller-', '').replaceAll('-', ' ');
}

export function nameOf({ kind, entity: { component } }: Element): string {
  if (!component) return `Hidden ${nounOf(kind)}`;
  const name = component.name || component.selectedRelationships?.join(', ');
  return name || nounOf(kind).replace(/^./, (first) => first.toUpperCase());
}

export function graphOf({ id, flow }: Canvas['processGroupFlow']): Graph {
  const nodes = SHAPES.flatMap(([list, kind]) =>
    flow[list].map((entity): FlowNode => {
      const position = entity.position ?? { x: 0, y: 0 };
      return {
        id: entity.id,
        type: kind === 'labels' ? 'label' : 'element',
        position,
        ...(entity.dimensions ?? sizeOf(kind)),
        zIndex: kind === 'labels' ? -1 : 1,
        draggable: entity.permissions.canWrite,
        ariaLabel: nameOf({ kind, entity }),
        data: { kind, entity, home: position },
      };
    }),
  );
  const pairs = new Map<string, FlowEdge[]>();
  const edges = flow.connections.map((entity): FlowEdge => {
    // A port of a group inside this one is drawn as that group.
    const source = entity.sourceGroupId === id ? entity.sourceId : entity.sourceGroupId;
    const target = entity.destinationGroupId === id ? entity.destinationId : entity.destinationGroupId;
    const { source: from, destination: to } = entity.component ?? {};
    const ariaLabel = from && to ? `${from.name || 'Funnel'} to ${to.name || 'Funnel'}` : 'Hidden connection';
    const edge = {
      id: entity.id,
      type: 'connection',
      source,
      target,
      ariaLabel,
      data: { entity, bends: entity.bends, lane: 0 },
    };
    const pair = [source, target].sort().join();
    if (!entity.bends.length) pairs.set(pair, [...(pairs.get(pair) ?? []), edge]);
    return edge;
  });
  for (const lanes of pairs.values()) {
    lanes.forEach(
      (edge, place) => (edge.data.lane = edge.source === edge.target ? place : place - (lanes.length - 1) / 2),
    );
  }
  return { nodes, edges };
}

export const isSame = (left: Point, right: Point): boolean => left.x === right.x && left.y === right.y;
