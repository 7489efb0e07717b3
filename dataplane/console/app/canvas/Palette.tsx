import { Search } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { useTypes } from '../api/queries';
import type { ComponentType, Kind } from '../api/types';
import { Pill, useTask } from '../parts/controls';
import { Modal, open, type Close } from '../parts/dialogs';
import { Select, type Choice } from '../parts/fields';
import { Finder } from '../parts/Finder';
import { shortType } from '../parts/format';
import { Callout, Empty, Loaded } from '../parts/states';
import { nounOf } from './graph';
import { Emblem } from './status';

interface Props {
  kind: Kind;
  /** Lower comes first, and a type without one is left out. */
  rank?: (name: string) => number | undefined;
  onPick: (type: ComponentType) => Promise<unknown>;
}

export function pickType(props: Props): void {
  open((close) => <Palette {...props} close={close} />);
}

function Palette({ kind, rank = () => 0, onPick, close }: Props & { close: Close }): ReactNode {
  const [[text, setText], [bundle, setBundle], [version, setVersion]] = [useState(''), useState(''), useState('')];
  const [query, task] = [useTypes(kind), useTask()];
  const all = (query.data ?? [])
    .map((it) => ({ ...it, name: shortType(it.type), home: `${it.bundle.group}:${it.bundle.artifact}` }))
    .filter((it) => rank(it.name) !== undefined);
  const choices = (any: string, values: string[]): Choice[] => [
    ['', any],
    ...[...new Set(values)].sort().map((it) => [it, it] as const),
  ];
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const order = (name: string): number => {
    const [own, wanted] = [name.toLowerCase(), words.join('')];
    const nearness = [own.startsWith(wanted), words.every((word) => own.includes(word)), true].indexOf(true);
    return nearness * 100 + (rank(name) ?? 0);
  };
  const found = all
    .filter((it) => (!bundle || it.home === bundle) && (!version || it.bundle.version === version))
    .filter((it) => words.every((word) => `${it.name} ${it.home} ${it.description}`.toLowerCase().includes(word)))
    .sort((left, right) => order(left.name) - order(right.name) || left.name.localeCompare(right.name));
  return (
    <Modal label={`Add a ${nounOf(kind)}`} className="medium palette" onClose={close}>
      <Finder
        label={`Search ${nounOf(kind)}s`}
        text={text}
        onText={setText}
        items={found}
        onPick={(type) => task.run(() => onPick(type).then(close))}
        filters={
          <>
            <Select
              label="Bundle"
              value={bundle}
              onChange={setBundle}
              choices={choices(
                'All bundles',
                all.map((it) => it.home),
              )}
            />
            <Select
              label="Version"
              value={version}
              onChange={setVersion}
              choices={choices(
                'All versions',
                all.map((it) => it.bundle.version),
              )}
            />
          </>
        }
        empty={
          <Loaded query={query}>
            {() => (
              <Empty icon={Search} title="No type matches">
                <p>This build has only the bundles that its features chose.</p>
              </Empty>
            )}
          </Loaded>
        }
        row={(it) => (
          <div className="row">
            <Emblem kind={kind} type={it.type} />
            <div className="grow">
              <div className="row">
                <strong>{it.name}</strong>
                {it.restricted && <Pill tone="warn">restricted</Pill>}
                <span className="muted end">
                  {it.bundle.artifact} {it.bundle.version}
                </span>
              </div>
              <p>{it.description.split('\n\n')[0]?.replaceAll('`', '')}</p>
            </div>
          </div>
        )}
      />
      {task.error && <Callout tone="bad">{task.error}</Callout>}
    </Modal>
  );
}
