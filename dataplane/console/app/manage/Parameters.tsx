import { Braces, Pencil, Plus, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { send, url } from '../api/client';
import { create, edit, remove, seen } from '../api/edits';
import { useContexts } from '../api/queries';
import type { Mention, Parameter, ParameterContext } from '../api/types';
import { ask, NAME } from '../parts/ask';
import { IconButton, Page, Pill } from '../parts/controls';
import type { Field } from '../parts/fields';
import { Empty, Loaded } from '../parts/states';
import { Table } from '../parts/Table';
import { go, type Place } from '../shell/location';

const pathOf = ({ id }: ParameterContext): string => url`/parameter-contexts/${id}`;
const namesOf = (list: Mention[]): string => list.map((it) => it.component?.name ?? it.id).join(', ');

function change(label: string, context: ParameterContext, component: object): Promise<unknown> {
  return edit(label, () => send('PUT', pathOf(context), { revision: seen(context), component }));
}

function editContext(all: ParameterContext[], context?: ParameterContext): void {
  const { name, description, inheritedParameterContexts = [] } = context?.component ?? {};
  const others = all.filter((it) => it !== context).map(({ id, component }) => [id, component?.name ?? id] as const);
  ask<{ name: string; description: string; inherits: string[] }>({
    title: context ? `Edit ${name}` : 'New parameter context',
    fields: [
      { ...NAME, initial: name },
      { name: 'description', label: 'Description', initial: description },
      {
        name: 'inherits',
        label: 'Inherits from',
        type: 'ordered',
        choices: others,
        initial: inheritedParameterContexts.map((it) => it.id),
      },
    ],
    verb: context ? 'Save' : 'Add',
    submit: async ({ inherits, ...given }) => {
      const component = { ...given, inheritedParameterContexts: inherits.map((id) => ({ id })) };
      if (context) await change('Edit parameter context', context, component);
      else go(`parameters/${(await create('Add parameter context', '/parameter-contexts', component)).id}`);
    },
  });
}

function editParameter(context: ParameterContext, old?: Parameter): void {
  type Given = Pick<Parameter, 'name' | 'description' | 'sensitive'> & { value: string };
  const fields = ({ sensitive = old?.sensitive }: Partial<Given>): Field[] => [
    ...(old ? [] : [NAME, { name: 'sensitive', label: 'Its value is a secret', type: 'check' } as const]),
    sensitive
      ? {
          name: 'value',
          label: 'Value',
          type: 'secret',
          placeholder: old?.value ? 'A secret is set. Type to replace it.' : '',
        }
      : { name: 'value', label: 'Value', type: 'area', initial: old?.value },
    { name: 'description', label: 'Description', initial: old?.description },
  ];
  ask<Partial<Given>>({
    title: old ? `${old.inherited ? 'Override' : 'Edit'} ${old.name}` : 'New parameter',
    text: !!old?.referencingComponents.length && `A new value restarts ${namesOf(old.referencingComponents)}.`,
    fields,
    verb: 'Save',
    submit: ({ name = old?.name, sensitive = old?.sensitive, value, description }) => {
      if (!old && context.component?.parameters.some((it) => it.parameter.name === name))
        throw new Error('There is a parameter of that name.');
      const isKept = !value && (sensitive || !old?.value);
      return change(`Set ${name}`, context, {
        parameters: [{ parameter: { name, sensitive, description, value: isKept && old ? undefined : value } }],
      });
    },
  });
}

export function Parameters({ subject }: Place): ReactNode {
  const query = useContexts();
  const all = query.data?.parameterContexts ?? [];
  const current = all.find((it) => it.id === subject) ?? all[0];
  return (
    <Page
      title="Parameters"
      about="Values that properties use as #{name}. A group's settings say which context it has."
      actions={
        <button className="primary" onClick={() => editContext(all)}>
          <Plus />
          Add context
        </button>
      }
    >
      <Loaded query={query}>
        {() =>
          current ? (
            <div className="master">
              <nav className="panel" aria-label="Contexts">
                {all.map(({ id, component }) => (
                  <a key={id} href={`#/parameters/${id}`} aria-current={id === current.id}>
                    {component?.name ?? id}
                  </a>
                ))}
              </nav>
              <Context all={all} context={current} />
            </div>
          ) : (
            <div className="panel">
              <Empty icon={Braces} title="There are no parameter contexts" />
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}

function Context({ all, context }: { all: ParameterContext[]; context: ParameterContext }): ReactNode {
  const {
    component,
    permissions: { canWrite },
  } = context;
  if (!component) return <Empty title="You may not see this context" />;
  const confirm = (name: string, submit: () => Promise<unknown>): void =>
    ask({ title: `Delete ${name}?`, verb: 'Delete', isDangerous: true, submit });
  const erase = ({ name }: Parameter): void =>
    confirm(name, () => change(`Delete ${name}`, context, { parameters: [{ parameter: { name } }] }));
  const value = (it: Parameter): ReactNode => (
    <>
      {it.value ?? <span className="muted">not set</span>} {it.inherited && <Pill>inherited</Pill>}{' '}
      {it.provided && <Pill>provided</Pill>}
    </>
  );
  return (
    <div className="stack">
      <div className="row">
        <div className="grow">
          <h2>{component.name}</h2>
          <p className="muted">
            {component.description} Used by {namesOf(component.boundProcessGroups) || 'no group'}.
          </p>
        </div>
        {canWrite && (
          <>
            <IconButton icon={Pencil} label="Edit context" onClick={() => editContext(all, context)} />
            <IconButton
              icon={Trash2}
              label="Delete context"
              onClick={() =>
                confirm(component.name, () => remove('Delete parameter context', pathOf(context), context))
              }
            />
            <button onClick={() => editParameter(context)}>
              <Plus />
              Add parameter
            </button>
          </>
        )}
      </div>
      <Table
        rows={component.parameters.map((it) => it.parameter)}
        onOpen={canWrite ? (it) => editParameter(context, it) : undefined}
        empty={<Empty title="It has no parameters" />}
        columns={[
          {
            title: 'Name',
            cell: (it) => (
              <>
                <strong>{it.name}</strong>
                <p className="help">{it.description}</p>
              </>
            ),
          },
          { title: 'Value', style: 'mono', cell: value },
          { title: 'Used by', cell: (it) => namesOf(it.referencingComponents) },
          {
            title: 'Actions',
            style: 'actions',
            cell: (it) =>
              canWrite &&
              !it.inherited && <IconButton icon={Trash2} label={`Delete ${it.name}`} onClick={() => erase(it)} />,
          },
        ]}
      />
    </div>
  );
}
