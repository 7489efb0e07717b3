/** The inspector's tabs that act at once, or only show. */

import type { ReactNode } from 'react';
import { get, send } from '../api/client';
import { edit, pathOf, seen } from '../api/edits';
import { refresh, useApi, useTypes } from '../api/queries';
import type { Component, Entity, Kind, RemotePort } from '../api/types';
import { ask, NAME } from '../parts/ask';
import { Facts } from '../parts/controls';
import { Check } from '../parts/fields';
import { count, shortType } from '../parts/format';
import { attempt } from '../parts/notices';
import { Empty, Loaded } from '../parts/states';
import { Table } from '../parts/Table';
import type { Declaration } from './declaration';
import { Prose } from './Prose';

interface Props {
  kind: Kind;
  entity: Entity;
  component: Component;
}

async function change(label: string, { kind, entity }: Props, suffix: string, body: object): Promise<unknown> {
  const path = pathOf(kind, entity.id);
  return edit(label, async () => send('PUT', path + suffix, { revision: seen(await get<Entity>(path)), ...body }));
}

export function About(props: Props & { declaration: Declaration | null }): ReactNode {
  const {
    entity,
    component: { type, bundle },
    declaration,
  } = props;
  const isSibling = (it: { type: string; bundle: { group: string; artifact: string } }): boolean =>
    shortType(it.type) === shortType(type) &&
    it.bundle.group === bundle?.group &&
    it.bundle.artifact === bundle.artifact;
  const others =
    useTypes(props.kind)
      .data?.filter(isSibling)
      .map((it) => it.bundle.version)
      .filter((it) => it !== bundle?.version) ?? [];
  const changeVersion = (): void =>
    ask<{ version: string }>({
      title: 'Change version',
      text: 'It must be stopped. Its properties are migrated, and its queues and state are kept.',
      fields: [{ name: 'version', label: 'Version', choices: others.map((it) => [it, it]) }],
      verb: 'Change',
      submit: ({ version }) => change('Change version', props, '', { component: { bundle: { ...bundle, version } } }),
    });
  const version = (
    <div className="row">
      {bundle?.version}
      {others.length ? (
        <button type="button" onClick={changeVersion}>
          Change version
        </button>
      ) : (
        <span className="muted">This build has no other.</span>
      )}
    </div>
  );
  return (
    <>
      {(
        declaration?.typeDescription ??
        'This build lacks its type, so it keeps its settings and its queues, and does not run.'
      )
        .split('\n\n')
        .map((text) => (
          <p key={text} className="prose">
            <Prose text={text} />
          </p>
        ))}
      <Facts
        rows={[
          ['Type', type],
          ['Bundle', bundle && `${bundle.group}:${bundle.artifact}`],
          ['Version', bundle && version],
          ['Id', <code key="id">{entity.id}</code>],
        ]}
      />
      {!!declaration?.writesAttributes?.length && (
        <Table
          rows={declaration.writesAttributes}
          empty={null}
          columns={[
            { title: 'Attribute that it writes', style: 'mono', cell: (it) => it.name },
            { title: 'Value', cell: (it) => <Prose text={it.description} /> },
          ]}
        />
      )}
    </>
  );
}

interface Stored {
  componentState: { localState: { totalEntryCount: number; state: { key: string; value: string }[] } };
}

export function State({ kind, entity }: Props): ReactNode {
  const path = `${pathOf(kind, entity.id)}/state`;
  const clear = (): void =>
    ask({
      title: 'Clear its state?',
      text: 'It forgets all that it has seen, so it may take the same data again. This cannot be undone.',
      verb: 'Clear',
      isDangerous: true,
      submit: () => send('POST', `${path}/clear-requests`, {}).then(refresh),
    });
  return (
    <Loaded query={useApi<Stored>(path, 5000)}>
      {({
        componentState: {
          localState: { state, totalEntryCount },
        },
      }) => (
        <>
          {state.length > 0 && (
            <div className="row">
              <span className="muted grow">
                {count(state.length)} of {count(totalEntryCount)} entries
              </span>
              <button type="button" onClick={clear}>
                Clear state
              </button>
            </div>
          )}
          <Table
            rows={state}
            empty={<Empty title="It remembers nothing" />}
            columns={[
              { title: 'Key', style: 'mono', cell: (it) => it.key },
              { title: 'Value', style: 'mono', cell: (it) => it.value },
            ]}
          />
        </>
      )}
    </Loaded>
  );
}

export function RemotePorts(props: Props): ReactNode {
  const sides = [
    ['inputPorts', 'input-ports', 'Sends to'],
    ['outputPorts', 'output-ports', 'Receives from'],
  ] as const;
  return sides.map(([list, segment, title]) => {
    const add = (): void =>
      ask({
        title: 'Add a port',
        text: 'Give its name on the far side.',
        fields: [NAME],
        verb: 'Add',
        submit: (port) => change('Add remote port', props, '', { component: { contents: { [list]: [port] } } }),
      });
    const box = (port: RemotePort, key: 'transmitting' | 'useCompression', label: string): ReactNode => (
      <Check
        label={`${label}: ${port.name}`}
        isOn={port[key]}
        disabled={key === 'transmitting' && !port.connected}
        onChange={(isOn) =>
          attempt(
            change('Change remote port', props, `/${segment}/${port.id}`, { remoteProcessGroupPort: { [key]: isOn } }),
          )
        }
      >
        {''}
      </Check>
    );
    return (
      <section key={list} className="stack">
        <div className="row">
          <h3 className="grow">{title}</h3>
          <button type="button" onClick={add}>
            Add a port
          </button>
        </div>
        <Table
          rows={props.component.contents?.[list] ?? []}
          empty={<Empty title="No port is known" />}
          columns={[
            {
              title: 'Port',
              cell: (it) => (
                <>
                  {it.name} {!it.connected && <span className="muted">has no connection</span>}
                </>
              ),
            },
            { title: 'Compress', style: 'tight', cell: (it) => box(it, 'useCompression', 'Compress') },
            { title: 'Transmit', style: 'tight', cell: (it) => box(it, 'transmitting', 'Transmit') },
          ]}
        />
      </section>
    );
  });
}
