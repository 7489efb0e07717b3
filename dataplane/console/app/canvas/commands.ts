/** What can be done on the canvas. Menus, bars and keys all run these. */

import {
  ArrowUp,
  ClipboardPaste,
  Copy,
  Eraser,
  FileDown,
  FolderOpen,
  Footprints,
  GitBranch,
  Group,
  KeyRound,
  LayoutTemplate,
  List,
  Maximize,
  Network,
  Play,
  Plug,
  Redo2,
  Settings2,
  Spline,
  Square,
  SquareDashed,
  Trash2,
  Undo2,
} from 'lucide-react';
import { send } from '../api/client';
import { edit, seen, trail, travel } from '../api/edits';
import type { Point, Revision } from '../api/types';
import { emptyQueues, openQueue } from '../data/Queue';
import { configure } from '../forms/Inspector';
import { exportGroup, saveTemplate } from '../manage/transfer';
import { openVersions } from '../manage/Versions';
import { ask, NAME } from '../parts/ask';
import { plural } from '../parts/format';
import type { Command, Offer } from '../parts/menu';
import { notify } from '../parts/notices';
import { go } from '../shell/location';
import { connect } from './connecting';
import { nameOf, type Element, type FlowNode } from './graph';
import { place } from './layout';
import { runCommands, switchAll } from './running';
import { selectionPath, type Scene } from './scene';

/** What was copied stays on the node, so that its secrets never pass through the browser. */
let clipboard: { ids: string[]; corner: Point; group: string; pastes: number } | undefined;

export function selectionOf({ nodes, edges }: Scene): Element[] {
  const connections = edges
    .filter((edge) => edge.selected)
    .map((edge): Element => ({ kind: 'connections', entity: edge.data.entity }));
  return [...nodes.filter((node) => node.selected).map((node) => node.data), ...connections];
}

const revisionsOf = (elements: Element[]): Record<string, Revision> =>
  Object.fromEntries(elements.map(({ entity }) => [entity.id, seen(entity)]));

function cornerOf(nodes: FlowNode[]): Point {
  return { x: Math.min(...nodes.map((node) => node.position.x)), y: Math.min(...nodes.map((node) => node.position.y)) };
}

/** In sections. */
export function elementCommands(scene: Scene, selection: Element[]): Offer[][] {
  const only = selection.length === 1 ? selection[0] : undefined;
  const [id = '', kind] = [only?.entity.id, only?.kind];
  const nodes = scene.nodes.filter((node) => selection.some(({ entity }) => entity.id === node.id));
  const canWrite = scene.canWrite && selection.every(({ entity }) => entity.permissions.canWrite);
  const what = only ? nameOf(only) : plural(selection.length, 'element');
  const isGroup = kind === 'process-groups';
  const copy = (): void => {
    clipboard = { ids: nodes.map((node) => node.id), corner: cornerOf(nodes), group: scene.group.id, pastes: 0 };
    notify(`Copied ${only ? what : plural(nodes.length, 'element')}`);
  };
  const enclose = async ({ name }: { name: string }): Promise<void> => {
    const body = { name, position: cornerOf(nodes), components: revisionsOf(selection) };
    scene.select((await edit('Group', () => send<{ ids: string[] }>('POST', selectionPath(scene, 'group'), body))).ids);
  };
  const erase = (): Promise<unknown> =>
    edit(`Delete ${what}`, () => send('POST', selectionPath(scene, 'delete'), { components: revisionsOf(selection) }));
  const confirmErase = (): void =>
    ask({
      title: `Delete ${what}?`,
      text: 'Its connections go with it. Nothing is deleted if one of them holds FlowFiles.',
      verb: 'Delete',
      isDangerous: true,
      submit: erase,
    });
  return [
    [
      isGroup && { label: 'Enter group', icon: FolderOpen, keys: 'Enter', run: () => go(`flow/${id}`) },
      only?.entity.component &&
        kind !== 'funnels' && {
          label: 'Configure',
          icon: Settings2,
          keys: isGroup ? undefined : 'Enter',
          run: () => configure(only.kind, id),
        },
      kind === 'connections' &&
        only && { label: 'List queue', icon: List, keys: 'Q', run: () => openQueue(only.entity) },
      only &&
        canWrite &&
        !['connections', 'labels', 'output-ports'].includes(only.kind) && {
          label: 'Connect to…',
          icon: Spline,
          keys: 'C',
          run: () => connect(scene, only),
        },
    ],
    runCommands(scene.group.id, selection),
    [
      !!kind &&
        /^(processors|funnels|\w+-ports)$/.test(kind) && {
          label: 'Provenance',
          icon: Footprints,
          run: () => go('provenance', { ProcessorID: id }),
        },
      kind === 'connections' && { label: 'Empty queue', icon: Eraser, run: () => emptyQueues('connections', id) },
      !!kind && kind !== 'connections' && !isGroup && policies(kind, id),
      ...(isGroup ? groupCommands(id, what) : []),
    ],
    [
      nodes.length > 0 && { label: 'Copy', icon: Copy, keys: 'Ctrl+C', run: copy },
      nodes.length > 0 &&
        canWrite && {
          label: 'Group',
          icon: Group,
          keys: 'Ctrl+G',
          run: () =>
            ask({
              title: `Group ${what}`,
              text: 'Connections that cross its edge get ports, and keep their FlowFiles.',
              fields: [NAME],
              verb: 'Group',
              submit: enclose,
            }),
        },
      selection.length > 0 &&
        canWrite && { label: 'Delete', icon: Trash2, keys: 'Delete', isDangerous: true, run: confirmErase },
    ],
  ];
}

function policies(kind: string, id: string): Command {
  return { label: 'Policies', icon: KeyRound, run: () => go('access/policies', { resource: `/${kind}/${id}` }) };
}

export function groupCommands(id: string, name: string): Command[] {
  return [
    { label: 'Services', icon: Plug, run: () => go(`services/${id}`) },
    { label: 'Versions', icon: GitBranch, run: () => openVersions(id, name) },
    { label: 'Save as template', icon: LayoutTemplate, run: () => saveTemplate(id, name) },
    { label: 'Export', icon: FileDown, run: () => exportGroup(id, name) },
    policies('process-groups', id),
    { label: 'Empty all queues', icon: Eraser, run: () => emptyQueues('process-groups', id) },
  ];
}

export function historyCommand(direction: 'undo' | 'redo'): Command {
  const look =
    direction === 'undo'
      ? { label: 'Undo', icon: Undo2, keys: 'Ctrl+Z' }
      : { label: 'Redo', icon: Redo2, keys: 'Ctrl+Shift+Z' };
  const run = async (): Promise<void> => {
    const label = await travel(direction);
    notify(label ? `${direction === 'undo' ? 'Undone' : 'Redone'}: ${label}` : `There is nothing to ${direction}`);
  };
  return { ...look, label: [look.label, trail.value[direction].at(-1)?.label].filter(Boolean).join(': '), run };
}

/** Those about the canvas as a whole, in sections. */
export function canvasCommands(scene: Scene, at?: Point): Offer[][] {
  const [{ id, parentGroupId }, copied] = [scene.group, clipboard];
  const paste = async (): Promise<void> => {
    if (!copied) return;
    const [to, step] = [at ?? (copied.group === id ? undefined : scene.spot()), 48 * ++copied.pastes];
    const offset = to ? { x: to.x - copied.corner.x, y: to.y - copied.corner.y } : { x: step, y: step };
    scene.select(
      (
        await edit('Paste', () =>
          send<{ ids: string[] }>('POST', selectionPath(scene, 'copy'), { ids: copied.ids, offset }),
        )
      ).ids,
    );
  };
  const tidy = async (): Promise<void> => {
    const nodes = scene.nodes.filter((node) => node.data.kind !== 'labels');
    const { positions, bends } = place({ nodes, edges: scene.edges }, new Set(nodes.map((node) => node.id)));
    await scene.saveLayout('Tidy', {
      positions,
      bends: { ...Object.fromEntries(scene.edges.map((edge) => [edge.id, []])), ...bends },
    });
    scene.fit();
  };
  return [
    [
      { label: 'Start all', icon: Play, run: () => switchAll(id, 'RUNNING') },
      { label: 'Stop all', icon: Square, run: () => switchAll(id, 'STOPPED') },
    ],
    [
      scene.canWrite && copied && { label: 'Paste', icon: ClipboardPaste, keys: 'Ctrl+V', run: paste },
      {
        label: 'Select all',
        icon: SquareDashed,
        keys: 'Ctrl+A',
        run: () => scene.select(scene.nodes.map((node) => node.id)),
      },
      scene.canWrite && scene.nodes.length > 1 && { label: 'Tidy the layout', icon: Network, run: tidy },
      { label: 'Fit to window', icon: Maximize, keys: 'F', run: scene.fit },
      !!parentGroupId && { label: 'Leave group', icon: ArrowUp, keys: 'U', run: () => go(`flow/${parentGroupId}`) },
    ],
  ];
}
