import { FileUp, LayoutTemplate } from 'lucide-react';
import { create } from '../api/edits';
import type { Entity, Kind, Point } from '../api/types';
import { importFlow, placeTemplate } from '../manage/transfer';
import { ask, NAME } from '../parts/ask';
import type { Field } from '../parts/fields';
import { sentence } from '../parts/format';
import type { Command } from '../parts/menu';
import { attempt } from '../parts/notices';
import { connect } from './connecting';
import { nounOf, sizeOf, type Element } from './graph';
import { pickType } from './Palette';
import type { Scene } from './scene';
import { ICONS } from './status';

const REMOTE: Field[] = [
  {
    name: 'targetUris',
    label: 'URLs',
    isRequired: true,
    placeholder: 'quic://hub:10443',
    help: 'Separated by commas. A NiFi is reached by http or https, and is asked for its ports now.',
  },
];

/** Its corner, if its middle is to be at the point, moved down until it covers nothing. */
export function cornerFor(scene: Scene, kind: Kind, at?: Point): Point {
  const [{ width, height }, { x, y }] = [sizeOf(kind), at ?? scene.spot()];
  const corner = { x: Math.round((x - width / 2) / 8) * 8, y: Math.round((y - height / 2) / 8) * 8 };
  const solid = at ? [] : scene.nodes.filter((node) => node.data.kind !== 'labels');
  for (const { position, width: across, height: down } of solid.toSorted(
    (left, right) => left.position.y - right.position.y,
  )) {
    const meets =
      corner.x < position.x + across &&
      position.x < corner.x + width &&
      corner.y < position.y + down + 96 &&
      position.y < corner.y + height;
    if (meets) corner.y = position.y + down + 104;
  }
  return corner;
}

async function add(scene: Scene, kind: Kind, component: object, at?: Point): Promise<Entity> {
  const position = cornerFor(scene, kind, at);
  const entity = await create(`Add ${nounOf(kind)}`, `/process-groups/${scene.group.id}/${kind}`, {
    ...component,
    position,
  });
  scene.select([entity.id]);
  return entity;
}

/** With a source, the new processor is connected to that. */
export function addProcessor(scene: Scene, at?: Point, source?: Element): void {
  pickType({
    kind: 'processors',
    onPick: async ({ type, bundle }) => {
      const entity = await add(scene, 'processors', { type, bundle }, at);
      if (source) attempt(connect(scene, source, { kind: 'processors', entity }));
    },
  });
}

/** The first adds a processor. */
export function addCommands(scene: Scene, at?: Point): Command[] {
  const command = (kind: Kind, run: Command['run']): Command => ({
    label: sentence(nounOf(kind)),
    icon: ICONS[kind],
    run,
  });
  const asking = (kind: Kind, fields: Field[], fixed = {}): Command =>
    command(kind, () =>
      ask({
        title: `New ${nounOf(kind)}`,
        fields,
        verb: 'Add',
        submit: (given) => add(scene, kind, { ...fixed, ...given }, at),
      }),
    );
  const corner = (): Point => cornerFor(scene, 'process-groups', at);
  const reveal = (entity: Entity): void => scene.select([entity.id]);
  return [
    { ...command('processors', () => addProcessor(scene, at)), keys: 'A' },
    asking('process-groups', [NAME]),
    asking('input-ports', [NAME]),
    asking('output-ports', [NAME]),
    command('funnels', () => add(scene, 'funnels', {}, at)),
    asking('remote-process-groups', REMOTE),
    asking('labels', [{ name: 'label', label: 'Text', type: 'area', isRequired: true }], sizeOf('labels')),
    { label: 'Template', icon: LayoutTemplate, run: () => placeTemplate(scene.group.id, corner(), reveal) },
    { label: 'Import a flow', icon: FileUp, run: () => importFlow(scene.group.id, corner(), reveal) },
  ];
}
