import type { ReactNode } from 'react';
import { Labelled } from './controls';

/** A value and its label. */
export type Choice = readonly [string, string];

export type Value = string | boolean | string[] | File | null;

export interface Field {
  name: string;
  label: string;
  help?: string;
  /** `ordered` is `many` in the order in which they were picked. */
  type?: 'text' | 'area' | 'secret' | 'check' | 'many' | 'ordered' | 'file';
  choices?: Choice[];
  isRequired?: boolean;
  isHalf?: boolean;
  placeholder?: string;
  initial?: Value;
}

export function Select(props: {
  id?: string;
  label?: string;
  value: string;
  choices: readonly Choice[];
  onChange: (value: string) => void;
}): ReactNode {
  const isListed = props.choices.some(([value]) => value === props.value);
  return (
    <select
      id={props.id}
      aria-label={props.label}
      value={props.value}
      onChange={(event) => props.onChange(event.target.value)}
    >
      {!isListed && <option>{props.value}</option>}
      {props.choices.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function Check(props: {
  label: string;
  isOn: boolean;
  disabled?: boolean;
  children?: ReactNode;
  onChange: (isOn: boolean) => void;
}): ReactNode {
  return (
    <label className="check">
      <input
        type="checkbox"
        aria-label={props.label}
        checked={props.isOn}
        disabled={props.disabled}
        onChange={(event) => props.onChange(event.target.checked)}
      />
      {props.children ?? props.label}
    </label>
  );
}

export const toggled = (list: string[], item: string, isOn: boolean): string[] => [
  ...list.filter((it) => it !== item),
  ...(isOn ? [item] : []),
];

export function Input({
  field,
  value,
  onChange,
}: {
  field: Field;
  value: unknown;
  onChange: (value: Value) => void;
}): ReactNode {
  const { type, label, help, choices } = field;
  if (type === 'check') {
    return (
      <div className="field">
        <Check label={label} isOn={value === true} onChange={onChange} />
        {help && <p className="help">{help}</p>}
      </div>
    );
  }
  const control = (id: string): ReactNode => {
    const [text, list] = [String(value ?? ''), Array.isArray(value) ? (value as string[]) : []];
    const shared = { id, required: field.isRequired, placeholder: field.placeholder, spellCheck: false };
    if (type === 'many' || type === 'ordered') {
      return (
        <div id={id} role="group" aria-label={label} className="checks">
          {choices?.map(([item, name]) => (
            <Check
              key={item}
              label={name}
              isOn={list.includes(item)}
              onChange={(isOn) => onChange(toggled(list, item, isOn))}
            >
              {name} {type === 'ordered' && list.includes(item) && <kbd>{list.indexOf(item) + 1}</kbd>}
            </Check>
          ))}
          {!choices?.length && <span className="muted">There are none to choose from.</span>}
        </div>
      );
    }
    if (choices) return <Select id={id} value={text} choices={choices} onChange={onChange} />;
    if (type === 'file')
      return <input {...shared} type="file" onChange={(event) => onChange(event.target.files?.[0] ?? null)} />;
    if (type === 'area')
      return <textarea {...shared} value={text} onChange={(event) => onChange(event.target.value)} />;
    const secrecy = type === 'secret' ? { type: 'password', autoComplete: 'new-password' } : { autoComplete: 'off' };
    return <input {...shared} {...secrecy} value={text} onChange={(event) => onChange(event.target.value)} />;
  };
  return (
    <div className={field.isHalf ? 'half' : undefined}>
      <Labelled label={label} help={help}>
        {control}
      </Labelled>
    </div>
  );
}
