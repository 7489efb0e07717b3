import { Plus } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { Configuration, Descriptor, Entity } from '../api/types';
import { ask, NAME } from '../parts/ask';
import { Labelled } from '../parts/controls';
import { Select, type Choice, type Field } from '../parts/fields';
import { Empty } from '../parts/states';
import type { Declaration, PropertyFacts } from './declaration';
import { valueAt, type Draft, type Path } from './draft';
import { ExpressionEditor } from './ExpressionEditor';
import { Prose } from './Prose';
import { ServicePicker } from './ServicePicker';

interface Props {
  entity: Entity;
  draft: Draft;
  /** Where the component has its configuration. */
  base: Path;
  declaration: Declaration | null;
}

const MASK = '********';

const EXAMPLES: Record<string, string> = {
  Duration: 'Such as 30 sec',
  DataSize: 'Such as 10 MB',
  Pattern: 'A regular expression',
  Port: 'A port number',
  Path: 'A path on the node',
};

export function Properties({ entity, draft, base, declaration }: Props): ReactNode {
  const [[filter, setFilter], [added, setAdded]] = [useState(''), useState<[string, Descriptor][]>([])];
  const stored = Object.entries((valueAt(entity.component, base) as Configuration).descriptors ?? {});
  const all = [...stored, ...added.filter(([name]) => stored.every(([known]) => known !== name))];
  const dynamic = declaration?.dynamicProperties[0];

  const add = ({ name, isSecret }: { name: string; isSecret?: boolean }): void => {
    if (all.some(([known, { displayName }]) => known === name || displayName === name))
      throw new Error('It has a property of that name.');
    const supportsEl = dynamic?.expressionLanguageScope !== 'NONE';
    setAdded([
      ...added,
      [name, { displayName: name, required: false, sensitive: !!isSecret, dynamic: true, supportsEl }],
    ]);
    draft.write([...base, 'properties', name], '');
    const secrets = [...base, 'sensitiveDynamicPropertyNames'];
    if (isSecret) draft.write(secrets, [...(draft.read<string[]>(secrets) ?? []), name]);
    setFilter('');
  };
  const secrecy: Field[] = declaration?.supportsSensitiveDynamicProperties
    ? [{ name: 'isSecret', label: 'Its value is a secret', type: 'check' }]
    : [];

  const rows = (isDynamic: boolean): ReactNode[] =>
    all
      .filter(
        ([name, it]) =>
          it.dynamic === isDynamic &&
          it.displayName.toLowerCase().includes(filter.toLowerCase()) &&
          (!isDynamic || typeof draft.read([...base, 'properties', name]) === 'string'),
      )
      .map(([name, descriptor]) => (
        <Property
          key={name}
          entity={entity}
          descriptor={descriptor}
          facts={descriptor.dynamic ? undefined : declaration?.properties[descriptor.displayName]}
          value={draft.read<string | null>([...base, 'properties', name]) ?? null}
          onChange={(value) => {
            draft.write([...base, 'properties', name], value);
            if (value === null) setAdded(added.filter(([known]) => known !== name));
          }}
        />
      ));
  const [declared, own] = [rows(false), rows(true)];
  return (
    <div className="fields">
      {all.length > 10 && (
        <input
          type="search"
          aria-label="Filter properties"
          placeholder="Filter properties"
          value={filter}
          onChange={(event) => setFilter(event.target.value)}
        />
      )}
      {declared}
      {!declared.length && !own.length && !dynamic && (
        <Empty title={filter ? 'No property matches' : 'It has no properties'} />
      )}
      {(dynamic || own.length > 0) && (
        <div className="section">
          <h3>Your own properties</h3>
          {dynamic && (
            <p className="help">
              <Prose text={dynamic.description} />
            </p>
          )}
        </div>
      )}
      {own}
      {dynamic && (
        <div>
          <button
            type="button"
            onClick={() => ask({ title: 'New property', fields: [NAME, ...secrecy], verb: 'Add', submit: add })}
          >
            <Plus />
            Add property
          </button>
        </div>
      )}
    </div>
  );
}

interface PropertyProps {
  entity: Entity;
  descriptor: Descriptor;
  facts?: PropertyFacts;
  /** Null is unset, which an empty text is not. */
  value: string | null;
  onChange: (value: string | null) => void;
}

function Property({ entity, descriptor, facts, value, onChange }: PropertyProps): ReactNode {
  const { displayName: label, defaultValue, dynamic, sensitive, supportsEl, required } = descriptor;
  const options = descriptor.allowableValues?.map((it) => it.allowableValue);
  const isReference = !!value?.startsWith('#{');
  const write = (text: string): void => onChange(text || (dynamic ? '' : null));
  const hint = value === '' ? 'Empty text' : (defaultValue ?? EXAMPLES[facts?.kind ?? ''] ?? 'Not set');
  const control = (id: string): ReactNode => {
    const text = value ?? '';
    if (descriptor.identifiesControllerService && !isReference) {
      return (
        <ServicePicker
          id={id}
          property={label}
          group={entity.component?.parentGroupId ?? 'root'}
          facts={facts}
          value={text}
          onChange={write}
        />
      );
    }
    if (options && !isReference) {
      const choices = options.map((it): Choice => [it.value, it.displayName]);
      return (
        <Select
          id={id}
          value={value ?? defaultValue ?? ''}
          choices={defaultValue ? choices : [['', 'Not set'], ...choices]}
          onChange={write}
        />
      );
    }
    if (sensitive) {
      // A text area, since a key may have lines.
      return (
        <textarea
          id={id}
          rows={1}
          className={isReference ? 'mono' : 'mono secret'}
          spellCheck={false}
          autoComplete="off"
          value={text === MASK ? '' : text}
          placeholder={text === MASK ? 'A secret is set. Type to replace it.' : 'No secret is set'}
          onChange={(event) => write(event.target.value)}
        />
      );
    }
    if (supportsEl)
      return (
        <ExpressionEditor
          id={id}
          label={label}
          value={text}
          hint={defaultValue ?? EXAMPLES[facts?.kind ?? '']}
          isReadOnly={!entity.permissions.canWrite}
          onChange={write}
        />
      );
    return (
      <textarea
        id={id}
        rows={1}
        className="mono"
        spellCheck={false}
        value={text}
        placeholder={hint}
        onChange={(event) => write(event.target.value)}
      />
    );
  };
  const action = (verb: string, next: string | null): ReactNode => (
    <button type="button" className="link" aria-label={`${verb}: ${label}`} onClick={() => onChange(next)}>
      {verb}
    </button>
  );
  const isSet = value !== null && value !== (defaultValue ?? null);
  const chosen = options?.find((it) => it.value === value)?.description;
  const extra = (
    <>
      {required && !facts?.conditional && !defaultValue && (
        <span className={value === null ? 'mark warn' : 'mark'}>required</span>
      )}
      {supportsEl && (
        <span className="mark" title="It takes Expression Language">
          {'${ }'}
        </span>
      )}
      {value === '' && supportsEl && <span className="mark">empty text</span>}
      <span className="end">
        {options && !isReference && action('Use a parameter', '#{}')}
        {!options && !dynamic && value !== '' && action('Make empty', '')}
        {dynamic ? action('Remove', null) : isSet && action(defaultValue ? 'Reset' : 'Unset', null)}
      </span>
    </>
  );
  const help = !dynamic && (
    <Prose text={[descriptor.description, chosen && `${value}: ${chosen}`].filter(Boolean).join(' ')} />
  );
  return (
    <Labelled label={label} extra={extra} help={help}>
      {control}
    </Labelled>
  );
}
