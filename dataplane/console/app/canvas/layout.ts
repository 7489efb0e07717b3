import { Graph as Dag, layout } from '@dagrejs/dagre';
import type { Point } from '../api/types';
import type { Graph } from './graph';

export interface Layout {
  positions: Record<string, Point>;
  bends: Record<string, Point[]>;
}

interface Box {
  id: string;
  width: number;
  height: number;
}

interface Link {
  id: string;
  source: string;
  target: string;
}

/** Ranks from top to bottom. A link that passes a rank bends round what is in it. `tag` is the room for its label. */
export function arrange(boxes: Box[], links: Link[], tag: Omit<Box, 'id'>, gap: number): Layout {
  const dag = new Dag({ multigraph: true }).setGraph({ nodesep: gap, ranksep: gap, edgesep: gap / 2 });
  boxes.forEach(({ id, width, height }) => dag.setNode(id, { width, height }));
  const inner = links.filter(({ source, target }) => source !== target && dag.hasNode(source) && dag.hasNode(target));
  inner.forEach(({ id, source, target }) => dag.setEdge(source, target, { ...tag, labelpos: 'c' }, id));
  layout(dag);
  const round = ({ x, y }: Point): Point => ({ x: Math.round(x), y: Math.round(y) });
  const corner = ({ id, width, height }: Box): Point =>
    round({ x: dag.node(id).x - width / 2, y: dag.node(id).y - height / 2 });
  const route = ({ id, source, target }: Link): Point[] => {
    const points = (dag.edge(source, target, id).points as Point[]).slice(1, -1).map(round);
    return points.length > 1 ? points.filter((it, at) => it.x !== points[at - 1]?.x || it.x !== points[at + 1]?.x) : [];
  };
  return {
    positions: Object.fromEntries(boxes.map((box) => [box.id, corner(box)])),
    bends: Object.fromEntries(inner.map((link) => [link.id, route(link)])),
  };
}

/** Lays out the nodes with these ids, to the right of any others. */
export function place({ nodes, edges }: Graph, ids: Set<string>): Layout {
  const { positions, bends } = arrange(
    nodes.filter((node) => ids.has(node.id)),
    edges,
    { width: 200, height: 44 },
    56,
  );
  const others = nodes.filter((node) => !ids.has(node.id));
  const x = others.length ? Math.max(...others.map((node) => node.position.x + node.width)) + 160 : 0;
  const y = others.length ? Math.min(...others.map((node) => node.position.y)) : 0;
  for (const point of [...Object.values(positions), ...Object.values(bends).flat()]) {
    [point.x, point.y] = [point.x + x, point.y + y];
  }
  return { positions, bends };
}

export function withLayout({ nodes, edges }: Graph, { positions, bends }: Layout): Graph {
  return {
    nodes: nodes.map((node) => {
      const home = positions[node.id];
      return home ? { ...node, position: home, data: { ...node.data, home } } : node;
    }),
    edges: edges.map((edge) =>
      edge.data.bends.length ? edge : { ...edge, data: { ...edge.data, bends: bends[edge.id] ?? [] } },
    ),
  };
}
