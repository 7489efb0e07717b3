/** The nodes and edges that React Flow holds: the node's flow, with this page's selection and drags on top. */

import { useEdgesState, useNodesState, type OnEdgesChange, type OnNodesChange } from '@xyflow/react';
import { useCallback, useEffect, useState } from 'react';
import type { Entity } from '../api/types';
import { isSame, type FlowEdge, type FlowNode, type Graph } from './graph';

interface Elements extends Graph {
  onNodesChange: OnNodesChange<FlowNode>;
  onEdgesChange: OnEdgesChange<FlowEdge>;
  select: (ids: string[]) => void;
  /** Puts back what was dragged. */
  restore: () => void;
}

export function useElements(graph: Graph, onSelect: (ids: string[]) => void): Elements {
  const [nodes, setNodes, onNodesChange] = useNodesState(graph.nodes);
  const [edges, setEdges, onEdgesChange] = useEdgesState(graph.edges);
  const [wanted, select] = useState<string[]>();

  useEffect(() => {
    setNodes((shown) =>
      merge(shown, graph.nodes, (old, next) => {
        const stays = isSame(old.data.home, next.data.home);
        if (stays && looksAlike(old.data.entity, next.data.entity)) return old;
        return { ...old, ...next, position: stays || old.dragging ? old.position : next.position };
      }),
    );
    setEdges((shown) =>
      merge(shown, graph.edges, (old, next) => {
        const stays =
          old.data.lane === next.data.lane &&
          String(old.data.bends.map(Object.values)) === String(next.data.bends.map(Object.values));
        return stays && looksAlike(old.data.entity, next.data.entity) ? old : { ...old, ...next };
      }),
    );
  }, [graph, setNodes, setEdges]);

  useEffect(() => {
    const ids = new Set(wanted);
    if (!wanted || (ids.size && ![...graph.nodes, ...graph.edges].some((it) => ids.has(it.id)))) return;
    const mark = <T extends FlowNode | FlowEdge>(all: T[]): T[] =>
      all.map((it) => (!!it.selected === ids.has(it.id) ? it : { ...it, selected: ids.has(it.id) }));
    setNodes(mark);
    setEdges(mark);
    select(undefined);
    onSelect(wanted);
  }, [wanted, graph, setNodes, setEdges, onSelect]);

  const restore = useCallback(
    () => setNodes((all) => all.map((node) => ({ ...node, position: node.data.home }))),
    [setNodes],
  );
  return { nodes, edges, onNodesChange, onEdgesChange, select, restore };
}

function merge<T extends { id: string }>(shown: T[], next: T[], combine: (old: T, next: T) => T): T[] {
  const known = new Map(shown.map((it) => [it.id, it]));
  return next.map((it) => {
    const old = known.get(it.id);
    return old ? combine(old, it) : it;
  });
}

/** The query keeps the parts of a reply that have not changed, and only the status changes by itself. */
function looksAlike(old: Entity, next: Entity): boolean {
  const keys = Object.keys(next) as (keyof Entity)[];
  return keys.every((key) =>
    key === 'status' ? old.status?.runStatus === next.status?.runStatus : old[key] === next[key],
  );
}
