/** The line of a connection, from the edge of one box through its bends to the edge of another. */

import type { Point } from '../api/types';

export interface Box extends Point {
  width: number;
  height: number;
}

export interface Route {
  line: string;
  arrow: string;
  /** Where its label goes. */
  tag: Point;
}

export const TAG = { width: 200, height: 44 };

export function route(from: Box, to: Box, given: Point[], lane: number, isLoop: boolean): Route {
  const bends = given.length ? given : isLoop ? loop(from, lane) : lane ? [aside(centre(from), centre(to), lane)] : [];
  const start = exit(from, bends[0] ?? centre(to));
  const end = exit(to, bends.at(-1) ?? centre(from));
  const last = bends.at(-1) ?? start;
  const corners = bends.map((bend, at) => {
    const [before, after] = [towards(bend, bends[at - 1] ?? start, 20), towards(bend, bends[at + 1] ?? end, 20)];
    return `L${pair(before)}Q${pair(bend)} ${pair(after)}`;
  });
  const base = towards(end, last, 12);
  const [dx, dy] = [(end.x - base.x) / 2, (end.y - base.y) / 2];
  return {
    line: `M${pair(start)}${corners.join('')}L${pair(base)}`,
    arrow: `M${pair(end)}L${base.x - dy},${base.y + dx}L${base.x + dy},${base.y - dx}Z`,
    tag:
      isLoop && bends.length === 2
        ? middle(bends[0] ?? start, last)
        : (bends[Math.floor(bends.length / 2)] ?? middle(start, end)),
  };
}

/** The place among the bends at which a new one makes the least detour. */
export function placeFor(point: Point, from: Box, bends: Point[], to: Box): number {
  const stops = [centre(from), ...bends, centre(to)];
  const detours = stops.slice(1).map((next, at) => {
    const stop = stops[at] ?? next;
    return distance(stop, point) + distance(point, next) - distance(stop, next);
  });
  return detours.indexOf(Math.min(...detours));
}

const pair = ({ x, y }: Point): string => `${x},${y}`;
const centre = (box: Box): Point => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 });
const middle = (a: Point, b: Point): Point => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });
const distance = (a: Point, b: Point): number => Math.hypot(b.x - a.x, b.y - a.y) || 1;

/** At most half way. */
function towards(from: Point, to: Point, length: number): Point {
  const share = Math.min(0.5, length / distance(from, to));
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

function exit(box: Box, to: Point): Point {
  const { x, y } = centre(box);
  const reach = Math.max(Math.abs(to.x - x) / (box.width / 2), Math.abs(to.y - y) / (box.height / 2)) || 1;
  return { x: x + (to.x - x) / reach, y: y + (to.y - y) / reach };
}

function loop(box: Box, lane: number): Point[] {
  const [x, y] = [box.x + box.width + 130, centre(box).y + lane * 100];
  return [
    { x, y: y - 44 },
    { x, y: y + 44 },
  ];
}

/** Far enough apart that the labels do not meet. */
function aside(from: Point, to: Point, lane: number): Point {
  const { x, y } = middle(from, to);
  const isUpright = Math.abs(to.y - from.y) * 2 > Math.abs(to.x - from.x);
  return isUpright ? { x: x + lane * (TAG.width + 16), y } : { x, y: y + lane * (TAG.height + 16) };
}
