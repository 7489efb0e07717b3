import { useState, type ReactNode } from 'react';
import { useTask } from './controls';
import { Dialog, open, type Close } from './dialogs';
import { Input, type Field, type Value } from './fields';
import { Callout } from './states';

/** `T` has a member for each field. */
interface Question<T> {
  title: string;
  text?: ReactNode;
  fields?: Field[] | ((values: T) => Field[]);
  verb: string;
  isDangerous?: boolean;
  submit: (values: T) => Promise<unknown> | void;
}

/** A small form, or with no fields a confirmation. It stays open, with its values, if the node refuses. */
export function ask<T = object>(question: Question<T>): void {
  open((close) => <Ask question={question} close={close} />);
}

function Ask<T>({ question, close }: { question: Question<T>; close: Close }): ReactNode {
  const [given, setGiven] = useState<Record<string, Value>>({});
  const task = useTask();
  const fields = (typeof question.fields === 'function' ? question.fields(given as T) : question.fields) ?? [];
  const values = Object.fromEntries(
    fields.map((field) => [field.name, given[field.name] ?? field.initial ?? blank(field)]),
  );
  return (
    <Dialog title={question.title} onClose={close}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          task.run(async () => {
            await question.submit(values as T);
            close();
          });
        }}
      >
        <div className="body">
          {question.text && <p className="prose">{question.text}</p>}
          {fields.length > 0 && (
            <div className="fields">
              {fields.map((field) => (
                <Input
                  key={field.name}
                  field={field}
                  value={values[field.name]}
                  onChange={(value) => setGiven({ ...given, [field.name]: value })}
                />
              ))}
            </div>
          )}
          {task.error && <Callout tone="bad">{task.error}</Callout>}
        </div>
        <footer>
          <button type="button" onClick={close}>
            Cancel
          </button>
          <button className={question.isDangerous ? 'danger' : 'primary'} disabled={task.isBusy} data-focus>
            {question.verb}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

function blank({ type, choices }: Field): Value {
  if (type === 'many' || type === 'ordered') return [];
  return type === 'check' ? false : (choices?.[0]?.[0] ?? '');
}

export const NAME: Field = { name: 'name', label: 'Name', isRequired: true };
