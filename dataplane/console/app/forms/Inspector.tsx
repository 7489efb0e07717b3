import { useEffect, useState, type ReactNode } from 'react';
import { pathOf } from '../api/edits';
import { useApi } from '../api/queries';
import type { Component, Entity, Kind } from '../api/types';
import { nameOf, nounOf } from '../canvas/graph';
import { Status } from '../canvas/status';
import { StatusHistory } from '../health/StatusHistory';
import { ask } from '../parts/ask';
import { Tabs, useTask } from '../parts/controls';
import { Dialog, open, type Close } from '../parts/dialogs';
import { plural, sentence, shortType } from '../parts/format';
import { Callout, Loaded } from '../parts/states';
import { BundleEditor } from './BundleEditor';
import { useDeclaration } from './declaration';
import { useDraft, valueAt, type Draft } from './draft';
import { About, RemotePorts, State } from './panels';
import { Properties } from './Properties';
import { Prose } from './Prose';
import { SETTINGS } from './settings';
import { ConnectionSettings, Fields, GroupSettings, Relationships } from './SettingsForm';
import { TrialProvider } from './trial';

export function configure(kind: Kind, id: string): void {
  open((close) => <Inspector kind={kind} id={id} close={close} />);
}

function Inspector({ kind, id, close }: { kind: Kind; id: string; close: Close }): ReactNode {
  const query = useApi<Entity>(pathOf(kind, id), 2000);
  if (query.data?.component)
    return (
      <Form
        kind={kind}
        entity={query.data}
        component={query.data.component}
        trouble={query.error?.message}
        close={close}
      />
    );
  return (
    <Dialog title={sentence(nounOf(kind))} size="drawer" onClose={close}>
      <Loaded query={query}>{() => null}</Loaded>
    </Dialog>
  );
}

interface Props {
  kind: Kind;
  entity: Entity;
  component: Component;
  /** Why it could not be fetched again. */
  trouble?: string;
  close: Close;
}

function Form({ trouble, close, ...subject }: Props): ReactNode {
  const { kind, entity, component } = subject;
  const [draft, task, [wanted, setTab]] = [useDraft(kind, entity), useTask(), useState<string>()];
  const declared = useDeclaration(kind, component);
  const [declaration, isTyped, canWrite] = [
    declared.data ?? null,
    !!component.bundle || 'extensionMissing' in component,
    entity.permissions.canWrite,
  ];
  const [name, base, isDirty] = [
    nameOf({ kind, entity }),
    kind === 'processors' ? ['config'] : [],
    draft.changes.length > 0,
  ];
  const annotation = [...base, 'annotationData'];
  const settings =
    kind === 'connections' ? (
      <ConnectionSettings draft={draft} component={component} />
    ) : kind === 'process-groups' ? (
      <GroupSettings draft={draft} />
    ) : (
      <Fields fields={SETTINGS[kind]} draft={draft} />
    );
  const tabs = Object.entries({
    Properties: isTyped && (
      <Loaded query={declared}>
        {() => <Properties entity={entity} draft={draft} base={base} declaration={declaration} />}
      </Loaded>
    ),
    ...(declaration?.editor && {
      [declaration.editor.title]: (
        <BundleEditor
          editor={declaration.editor}
          xml={draft.read(annotation) ?? ''}
          isReadOnly={!canWrite}
          onChange={(xml) => draft.write(annotation, xml)}
        />
      ),
    }),
    Relationships: kind === 'processors' && <Relationships draft={draft} component={component} />,
    Settings: settings,
    Ports: kind === 'remote-process-groups' && <RemotePorts {...subject} />,
    State: isTyped && canWrite && <State {...subject} />,
    History: /^(processors|connections|.*process-groups)$/.test(kind) && <StatusHistory kind={kind} id={entity.id} />,
    About: isTyped && <About {...subject} declaration={declaration} />,
  }).filter(([, content]) => content);
  const tab = tabs.find(([title]) => title === wanted)?.[0] ?? tabs[0]?.[0] ?? '';

  useEffect(() => {
    const hold = (event: Event): void => void (isDirty && event.preventDefault());
    addEventListener('beforeunload', hold);
    return () => removeEventListener('beforeunload', hold);
  }, [isDirty]);
  const leave = (): void =>
    isDirty ? ask({ title: 'Discard your changes?', verb: 'Discard', isDangerous: true, submit: close }) : close();
  const save = (then?: Close): void => task.run(() => draft.save(`Configure ${name}`).then(then));
  // The properties stay, hidden, since they remember which were added.
  const body = tabs.map(
    ([title, content]) =>
      (title === tab || title === 'Properties') && (
        <fieldset key={title} hidden={title !== tab} disabled={!canWrite}>
          {content}
        </fieldset>
      ),
  );
  const ends = component.source && `${component.source.name || 'Funnel'} → ${component.destination?.name || 'Funnel'}`;
  return (
    <Dialog
      title={name}
      subtitle={ends ?? (isTyped ? shortType(component.type) : sentence(nounOf(kind)))}
      size="drawer"
      actions={<Status entity={entity} />}
      onClose={leave}
    >
      {tabs.length > 1 && <Tabs tabs={tabs.map(([title]) => title)} current={tab} onChange={setTab} />}
      <form
        onSubmit={(event) => {
          event.preventDefault();
          save(close);
        }}
        onKeyDownCapture={(event) => {
          if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
          event.preventDefault();
          event.stopPropagation();
          save(close);
        }}
      >
        <div className="body">
          {component.validationErrors && (
            <Callout tone="warn">
              {component.validationErrors.map((problem) => (
                <p key={problem}>
                  <Prose text={problem} />
                </p>
              ))}
            </Callout>
          )}
          {isTyped ? (
            <TrialProvider kind={kind} entity={entity}>
              {body}
            </TrialProvider>
          ) : (
            body
          )}
        </div>
        <div className="alerts">
          <Conflicts draft={draft} entity={entity} />
          {(trouble ?? task.error) && !draft.conflicts.length && <Callout tone="bad">{trouble ?? task.error}</Callout>}
        </div>
        <footer>
          <span className="muted grow">
            {!canWrite
              ? 'You may view it, but not change it.'
              : isDirty && `${plural(draft.changes.length, 'change')} not saved`}
          </span>
          <button type="button" onClick={leave}>
            Cancel
          </button>
          {canWrite && (
            <button type="button" disabled={!isDirty || task.isBusy} onClick={() => save()}>
              Apply
            </button>
          )}
          {canWrite && (
            <button className="primary" disabled={task.isBusy}>
              Save
            </button>
          )}
        </footer>
      </form>
    </Dialog>
  );
}

function Conflicts({ draft, entity }: { draft: Draft; entity: Entity }): ReactNode {
  const labelOf = (path: string[]): string | undefined =>
    Object.values(SETTINGS)
      .flat()
      .find((it) => it.name === path.join('.'))?.label ?? path.at(-1);
  return draft.conflicts.map((change) => (
    <Callout key={JSON.stringify(change.path)} tone="warn">
      <p>
        While you were editing, {entity.revision.lastModifier ?? 'someone'} set <strong>{labelOf(change.path)}</strong>{' '}
        to <code>{String(valueAt(entity.component, change.path) ?? 'nothing').slice(0, 200)}</code>.
      </p>
      <div className="row">
        <button type="button" onClick={() => draft.resolve(change, true)}>
          Keep mine
        </button>
        <button type="button" onClick={() => draft.resolve(change, false)}>
          Take theirs
        </button>
      </div>
    </Callout>
  ));
}
