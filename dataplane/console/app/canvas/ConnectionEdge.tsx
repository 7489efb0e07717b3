import { useInternalNode, useReactFlow, type EdgeProps, type InternalNode } from '@xyflow/react';
import { memo, useState, type MouseEvent, type PointerEvent, type ReactNode } from 'react';
import type { Point } from '../api/types';
import { compact, size } from '../parts/format';
import { attempt } from '../parts/notices';
import type { FlowEdge } from './graph';
import { useReading } from './readings';
import { placeFor, route, TAG, type Box } from './route';
import { useScene } from './scene';
import { useIsFar } from './zoom';

export const ConnectionEdge = memo(function ConnectionEdge({
  id,
  source,
  target,
  data,
  selected,
}: EdgeProps<FlowEdge>): ReactNode {
  const [from, to] = [boxOf(useInternalNode(source)), boxOf(useInternalNode(target))];
  const [reading, isFar, view, scene] = [useReading(id), useIsFar(), useReactFlow(), useScene()];
  const [dragged, setDragged] = useState<Point[]>();
  const { entity, lane } = data;
  const bends = dragged ?? data.bends;
  const { line, arrow, tag } = route(from, to, bends, lane, source === target);
  const {
    flowFilesQueued: queued = 0,
    bytesQueued = 0,
    percentFull = 0,
    rates: { flowFilesIn: rate = 0 },
  } = reading;

  const pointOf = (event: MouseEvent): Point => view.screenToFlowPosition({ x: event.clientX, y: event.clientY });
  const save = (next: Point[]): void => {
    setDragged(next);
    attempt(
      scene()
        .saveLayout('Bend connection', { positions: {}, bends: { [id]: next } })
        .finally(() => setDragged(undefined)),
    );
  };
  const addBend = (event: MouseEvent): void => {
    event.stopPropagation();
    if (entity.permissions.canWrite)
      save(bends.toSpliced(placeFor(pointOf(event), from, bends, to), 0, pointOf(event)));
  };
  const drag = (event: PointerEvent, at: number): void => {
    if (event.currentTarget.hasPointerCapture(event.pointerId)) setDragged(bends.with(at, pointOf(event)));
  };

  const { component } = entity;
  const ports = [
    source !== entity.sourceId && component?.source?.name,
    target !== entity.destinationId && component?.destination?.name,
  ];
  const name =
    component?.name || [component?.selectedRelationships?.join(', ') || ports[0], ports[1]].filter(Boolean).join(' → ');
  const level = percentFull >= 100 ? 'full' : percentFull >= 60 ? 'filling' : '';
  return (
    <g className={`connection ${level} ${rate ? 'busy' : ''} ${selected ? 'chosen' : ''} ${isFar ? 'far' : ''}`}>
      {!isFar && <path className="reach" d={line} onDoubleClick={addBend} />}
      <path className="line" d={line} />
      <path className="arrow" d={arrow} />
      {!isFar && (
        <g className="tag" transform={`translate(${tag.x - TAG.width / 2} ${tag.y - TAG.height / 2})`}>
          <title>{`${name}\n${percentFull}% of the way to back pressure`}</title>
          <rect {...TAG} rx={8} />
          <text className="name" x={10} y={18}>
            {clipped(name || 'queue', rate ? 18 : 26)}
          </text>
          {rate > 0 && (
            <text className="rate" x={TAG.width - 10} y={18}>
              {compact(rate)}/s
            </text>
          )}
          <text className={queued ? 'held' : 'vacant'} x={10} y={35}>
            {queued ? `${compact(queued)} ${level === 'full' ? '· back pressure' : 'queued'}` : 'empty'}
          </text>
          {queued > 0 && (
            <text className="bytes" x={TAG.width - 10} y={35}>
              {size(bytesQueued)}
            </text>
          )}
          {queued > 0 && (
            <rect
              className="fill"
              x={7}
              y={TAG.height - 4}
              height={3}
              rx={1.5}
              width={Math.max(3, ((TAG.width - 14) * percentFull) / 100)}
            />
          )}
        </g>
      )}
      {selected &&
        entity.permissions.canWrite &&
        bends.map((bend, at) => (
          <circle
            key={at}
            className="bend nopan nodrag"
            cx={bend.x}
            cy={bend.y}
            r={7}
            onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
            onPointerMove={(event) => drag(event, at)}
            onPointerUp={() => dragged && save(dragged)}
            onDoubleClick={(event) => {
              event.stopPropagation();
              save(bends.toSpliced(at, 1));
            }}
          />
        ))}
    </g>
  );
});

function boxOf(node: InternalNode | undefined): Box {
  return { x: 0, y: 0, ...node?.internals.positionAbsolute, width: node?.width ?? 1, height: node?.height ?? 1 };
}

function clipped(text: string, most: number): string {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join('')}…` : text;
}
