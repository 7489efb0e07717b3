import { CirclePower, Plus, Settings2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { url } from '../api/client';
import { create, setState } from '../api/edits';
import { useApi } from '../api/queries';
import type { ComponentType, Entity } from '../api/types';
import { pickType } from '../canvas/Palette';
import { Status, statusOf } from '../canvas/status';
import { IconButton } from '../parts/controls';
import { Select, type Choice } from '../parts/fields';
import { shortType } from '../parts/format';
import { attempt } from '../parts/notices';
import type { PropertyFacts } from './declaration';
import { configure } from './Inspector';

interface Props {
  id: string;
  property: string;
  group: string;
  facts?: PropertyFacts;
  value: string;
  onChange: (value: string) => void;
}

export const servicesPath = (group: string): string => url`/flow/process-groups/${group}/controller-services`;

export function createService(group: string, { type, bundle }: ComponentType): Promise<Entity> {
  return create('Add service', url`/process-groups/${group}/controller-services`, { type, bundle });
}

export function ServicePicker({ id, property, group, facts, value, onChange }: Props): ReactNode {
  const all = useApi<{ controllerServices: Entity[] }>(servicesPath(group)).data?.controllerServices ?? [];
  const chosen = all.find((service) => service.id === value);
  // Where the node cannot tell whether a type fits, the words that it shares with the property rank it.
  const rank = (type: string): number | undefined => {
    if (facts?.services?.unfit.includes(type)) return undefined;
    const shared = property.split(' ').filter((word) => word !== 'Service' && type.includes(word)).length;
    return facts?.services?.fitting.includes(type) ? 0 : 10 - shared;
  };
  const offered = all.filter((it) => it === chosen || rank(shortType(it.component?.type)) !== undefined);
  const choices = offered.map((it): Choice => [it.id, it.component?.name ?? it.id]);
  const add = (): void =>
    pickType({
      kind: 'controller-services',
      rank,
      onPick: async (type) => onChange((await createService(group, type)).id),
    });
  return (
    <div className="row">
      <Select id={id} value={value} choices={[['', 'No service'], ...choices]} onChange={onChange} />
      {chosen && <Status entity={chosen} />}
      {chosen && statusOf(chosen) === 'Disabled' && (
        <IconButton
          icon={CirclePower}
          label={`Enable ${property}`}
          onClick={() => attempt(setState('controller-services', value, 'ENABLED'))}
        />
      )}
      {chosen?.component && (
        <IconButton
          icon={Settings2}
          label={`Configure ${property}`}
          onClick={() => configure('controller-services', value)}
        />
      )}
      <IconButton icon={Plus} label={`New ${property}`} onClick={add} />
    </div>
  );
}
