/** The editor that a bundle declares, over a component's annotation data. */

import { ArrowDown, ArrowUp, Plus, Trash2 } from 'lucide-react';
import { useMemo, type ReactNode } from 'react';
import { IconButton, Labelled } from '../parts/controls';
import { Input, Select } from '../parts/fields';
import { Callout } from '../parts/states';
import type { Editor, EditorField } from './declaration';
import { ExpressionEditor } from './ExpressionEditor';

declare global {
  interface Window {
    trustedTypes?: { createPolicy: (name: string, rules: Parser) => Parser };
  }
}

interface Parser {
  createHTML: (text: string) => string;
}

/** What it parses is a document of its own, which runs nothing and never joins the page. */
const AS_IT_IS: Parser = { createHTML: (text) => text };
const policy = window.trustedTypes?.createPolicy('xml', AS_IT_IS) ?? AS_IT_IS;

interface Props {
  editor: Editor;
  xml: string;
  isReadOnly: boolean;
  onChange: (xml: string) => void;
}

export function BundleEditor({ editor, xml, isReadOnly, onChange }: Props): ReactNode {
  const root = useMemo(
    () =>
      new DOMParser().parseFromString(policy.createHTML(xml.trim() || `<${editor.root}/>`), 'application/xml')
        .documentElement,
    [xml, editor.root],
  );
  if (root.ownerDocument.querySelector('parsererror')) {
    return (
      <>
        <Callout tone="warn">This is not well-formed XML. Mend it here, or clear it to begin again.</Callout>
        <Input
          field={{ name: 'xml', label: editor.title, type: 'area' }}
          value={xml}
          onChange={(text) => onChange(String(text))}
        />
      </>
    );
  }
  const change = (work: () => void): void => {
    work();
    onChange(new XMLSerializer().serializeToString(root));
  };
  return (
    <>
      <p className="prose">{editor.description}</p>
      <Members parent={root} fields={editor.fields} isReadOnly={isReadOnly} change={change} />
    </>
  );
}

interface MembersProps {
  parent: Element;
  fields: EditorField[];
  isReadOnly: boolean;
  change: (work: () => void) => void;
}

const named = (parent: Element, { element }: EditorField): Element[] =>
  [...parent.children].filter((child) => child.tagName === element);

/** Elements of one name stay together, and a new entry has all its plain members. */
function append(parent: Element, field: EditorField): Element {
  const child = parent.ownerDocument.createElement(field.element);
  parent.insertBefore(child, named(parent, field).at(-1)?.nextSibling ?? null);
  field.fields?.forEach((inner) => append(child, inner).append(inner.choices?.[0]?.[0] ?? ''));
  return child;
}

function Members(props: MembersProps): ReactNode {
  const { parent, fields, isReadOnly, change } = props;
  const member = (field: EditorField): ReactNode => {
    if (field.control === 'list') return <Entries key={field.element} {...props} field={field} />;
    const [value, { label, choices }] = [named(parent, field)[0]?.textContent ?? '', field];
    const onChange = (text: string): void =>
      change(() => (named(parent, field)[0] ?? append(parent, field)).replaceChildren(text));
    const control = (id: string): ReactNode => {
      if (choices)
        return <Select id={id} value={value.trim() || (choices[0]?.[0] ?? '')} choices={choices} onChange={onChange} />;
      if (field.control === 'expression')
        return <ExpressionEditor id={id} label={label} value={value} isReadOnly={isReadOnly} onChange={onChange} />;
      return <input id={id} value={value} spellCheck={false} onChange={(event) => onChange(event.target.value)} />;
    };
    return (
      <Labelled key={field.element} label={label}>
        {control}
      </Labelled>
    );
  };
  return <div className="fields">{fields.map(member)}</div>;
}

function Entries({ field, ...props }: MembersProps & { field: EditorField }): ReactNode {
  const [entries, noun] = [named(props.parent, field), field.label.toLowerCase()];
  return (
    <div className="entries">
      {entries.map((entry, place) => (
        <div key={place} className="entry" role="group" aria-label={`${field.label} ${place + 1}`}>
          <div className="row">
            <h4 className="grow">
              {field.label} {place + 1}
            </h4>
            {place > 0 && (
              <IconButton
                icon={ArrowUp}
                label={`Move ${noun} up`}
                onClick={() => props.change(() => entries[place - 1]?.before(entry))}
              />
            )}
            {entries[place + 1] && (
              <IconButton
                icon={ArrowDown}
                label={`Move ${noun} down`}
                onClick={() => props.change(() => entries[place + 1]?.after(entry))}
              />
            )}
            <IconButton icon={Trash2} label={`Remove ${noun}`} onClick={() => props.change(() => entry.remove())} />
          </div>
          <Members {...props} parent={entry} fields={field.fields ?? []} />
        </div>
      ))}
      <button type="button" className="quiet" onClick={() => props.change(() => append(props.parent, field))}>
        <Plus />
        Add {noun}
      </button>
    </div>
  );
}
