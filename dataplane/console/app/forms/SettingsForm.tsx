import type { ReactNode } from 'react';
import { getCanvas, useContexts, useFixed, useOnce } from '../api/queries';
import type { Component } from '../api/types';
import { destinations } from '../canvas/connecting';
import { graphOf } from '../canvas/graph';
import { Check, Input, toggled, type Choice, type Field } from '../parts/fields';
import { shortType } from '../parts/format';
import { Empty } from '../parts/states';
import { Table } from '../parts/Table';
import type { Draft } from './draft';
import { RETRY, SETTINGS } from './settings';

export function Fields({ fields, draft }: { fields: Field[]; draft: Draft }): ReactNode {
  return (
    <div className="fields">
      {fields.map((field) => {
        const path = field.name.split('.');
        const write = (value: unknown): void => draft.write(path, path.at(-1) === 'id' ? value || null : value);
        return <Input key={field.name} field={field} value={draft.read(path)} onChange={write} />;
      })}
    </div>
  );
}

function withChoices(fields: Field[], more: Record<string, Choice[] | undefined>): Field[] {
  return fields.map((field) =>
    field.name in more ? { ...field, choices: [...(field.choices ?? []), ...(more[field.name] ?? [])] } : field,
  );
}

export function GroupSettings({ draft }: { draft: Draft }): ReactNode {
  const contexts = useContexts().data?.parameterContexts.map(({ id, component }): Choice => [
    id,
    component?.name ?? id,
  ]);
  return <Fields draft={draft} fields={withChoices(SETTINGS['process-groups'], { 'parameterContext.id': contexts })} />;
}

export function ConnectionSettings({ draft, component }: { draft: Draft; component: Component }): ReactNode {
  const { parentGroupId: group = '', availableRelationships: relationships = [] } = component;
  const prioritizers = useFixed<{ prioritizerTypes: { type: string }[] }>('/flow/prioritizers').data?.prioritizerTypes;
  const ends = useOnce(['destinations', group], async () =>
    destinations(graphOf((await getCanvas(group)).processGroupFlow).nodes.map((node) => node.data)),
  );
  const isHidden = ({ name }: Field): boolean =>
    name === 'selectedRelationships'
      ? !relationships.length
      : name === 'loadBalancePartitionAttribute' && draft.read(['loadBalanceStrategy']) !== 'PARTITION_BY_ATTRIBUTE';
  const fields = withChoices(
    SETTINGS.connections.filter((field) => !isHidden(field)),
    {
      'destination.id':
        ends.data ?? (component.destination && [[component.destination.id, component.destination.name]]),
      selectedRelationships: relationships.map((name) => [name, name]),
      prioritizers: prioritizers?.map(({ type }) => [type, shortType(type).replace(/Prioritizer$/, '')]),
    },
  );
  return <Fields draft={draft} fields={fields} />;
}

export function Relationships({ draft, component }: { draft: Draft; component: Component }): ReactNode {
  const listed = (key: string): string[] => draft.read<string[]>(['config', key]) ?? [];
  const box = (verb: string, key: string, name: string): ReactNode => (
    <Check
      label={`${verb} ${name}`}
      isOn={listed(key).includes(name)}
      onChange={(isOn) => draft.write(['config', key], toggled(listed(key), name, isOn))}
    >
      {''}
    </Check>
  );
  return (
    <>
      <p className="prose">Each relationship needs a connection, unless its FlowFiles are dropped.</p>
      <Table
        rows={component.relationships ?? []}
        empty={<Empty title="It has no relationships" />}
        columns={[
          {
            title: 'Relationship',
            cell: (it) => (
              <>
                <strong>{it.name}</strong>
                <p className="help">{it.description}</p>
              </>
            ),
          },
          { title: 'Drop', style: 'tight', cell: (it) => box('Drop', 'autoTerminatedRelationships', it.name) },
          { title: 'Retry', style: 'tight', cell: (it) => box('Retry', 'retriedRelationships', it.name) },
        ]}
      />
      {listed('retriedRelationships').length > 0 && <Fields fields={RETRY} draft={draft} />}
    </>
  );
}
