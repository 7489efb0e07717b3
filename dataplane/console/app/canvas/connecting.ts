import { create } from '../api/edits';
import { getCanvas } from '../api/queries';
import { ask } from '../parts/ask';
import type { Choice, Field } from '../parts/fields';
import { nameOf, type Element } from './graph';
import type { Scene } from './scene';

type Side = 'inputPorts' | 'outputPorts';

export function takesInput({ kind, entity }: Element): boolean {
  return kind !== 'labels' && kind !== 'input-ports' && entity.inputRequirement !== 'INPUT_FORBIDDEN';
}

/** What a connection can end at, if it is drawn to or from this element. */
async function endsOf(element: Element, side: Side): Promise<Choice[]> {
  const [{ kind, entity }, name] = [element, nameOf(element)];
  if (kind === 'process-groups') {
    const ports = (await getCanvas(entity.id)).processGroupFlow.flow[side];
    return ports.map((port) => [port.id, `${name} › ${port.component?.name ?? port.id}`]);
  }
  return entity.component?.contents?.[side].map((port) => [port.id, `${name} › ${port.name}`]) ?? [[entity.id, name]];
}

export async function destinations(elements: Element[]): Promise<Choice[]> {
  const lists = await Promise.all(elements.filter(takesInput).map((element) => endsOf(element, 'inputPorts')));
  return lists.flat().sort((left, right) => left[1].localeCompare(right[1]));
}

/** It asks only if there is something to choose. With no target, that is the destination too. */
export async function connect(scene: Scene, source: Element, target?: Element): Promise<void> {
  const [from, to] = await Promise.all([
    endsOf(source, 'outputPorts'),
    destinations(target ? [target] : scene.nodes.map((node) => node.data)),
  ]);
  const [first, last] = [from[0]?.[0], (to.find(([id]) => id !== source.entity.id) ?? to[0])?.[0]];
  if (!first) throw new Error(`${nameOf(source)} has no output port.`);
  if (!last) throw new Error(target ? `${nameOf(target)} takes no input.` : 'Nothing here takes input.');
  const known = source.entity.component?.relationships;
  const used = scene.group.flow.connections
    .filter((it) => it.sourceId === first)
    .flatMap((it) => it.component?.selectedRelationships);
  const free = known?.filter((it) => !used.includes(it.name)).map((it) => it.name) ?? [];
  const likely =
    known?.length === 1 ? known.map((it) => it.name) : free.filter((name) => name === 'success' || free.length === 1);
  const submit = (given: { from?: string; to?: string; relationships?: string[] }): Promise<unknown> =>
    create('Connect', `/process-groups/${scene.group.id}/connections`, {
      source: { id: given.from ?? first },
      destination: { id: given.to ?? last },
      selectedRelationships: given.relationships ?? likely,
    });
  const fields: (Field | false)[] = [
    from.length > 1 && { name: 'from', label: 'From', choices: from },
    (to.length > 1 || !target) && { name: 'to', label: 'To', choices: to, initial: last },
    !!known &&
      known.length > 1 && {
        name: 'relationships',
        label: 'For these relationships',
        type: 'many',
        choices: known.map((it) => [it.name, it.name]),
        initial: likely,
      },
  ];
  if (!fields.some(Boolean)) return void (await submit({}));
  const title = `Connect ${nameOf(source)}${target ? ` to ${nameOf(target)}` : ''}`;
  ask({ title, fields: fields.filter((field) => !!field), verb: 'Connect', submit });
}
