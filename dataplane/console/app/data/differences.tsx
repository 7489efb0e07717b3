/** How a FlowFile differs between two steps. */

import { structuredPatch } from 'diff';
import { useMemo, useState, type ReactNode } from 'react';
import { useOnce } from '../api/queries';
import { Check } from '../parts/fields';
import { size } from '../parts/format';
import { Callout, Empty, Loaded } from '../parts/states';
import { Table } from '../parts/Table';
import { hexOf, indentedJson, isText, MOST_HEX_BYTES, readHead, textOf, type Head } from './bytes';

export function AttributeDifferences({ before, after }: Record<'before' | 'after', Map<string, string>>): ReactNode {
  const [onlyChanged, setOnlyChanged] = useState(false);
  const isChanged = (name: string): boolean => before.get(name) !== after.get(name);
  const names = [...new Set([...before.keys(), ...after.keys()])].sort();
  const value = (name: string): ReactNode =>
    isChanged(name) ? (
      <>
        {before.has(name) && <del>{before.get(name)}</del>}
        {after.has(name) && <ins>{after.get(name)}</ins>}
      </>
    ) : (
      after.get(name)
    );
  return (
    <>
      <Check label="Only what changed" isOn={onlyChanged} onChange={setOnlyChanged} />
      <Table
        rows={[...names.filter(isChanged), ...names.filter((name) => !onlyChanged && !isChanged(name))]}
        empty={<Empty title="No attribute changed" />}
        columns={[
          { title: 'Attribute', style: 'mono', cell: (name) => name },
          { title: 'Value', style: 'mono', cell: value },
        ]}
      />
    </>
  );
}

export function ContentDifferences({ paths }: { paths: [string, string] }): ReactNode {
  const query = useOnce(paths, (signal) => Promise.all(paths.map((path) => readHead(path, signal))));
  return <Loaded query={query}>{(heads) => <Patch heads={heads} />}</Loaded>;
}

function Patch({ heads }: { heads: Head[] }): ReactNode {
  const areText = heads.every(({ bytes }) => isText(bytes));
  const patch = useMemo(() => {
    const plain = heads.map(({ bytes }) => (areText ? textOf(bytes) : hexOf(bytes)));
    const indented = plain.map(indentedJson);
    // JSON is compared a value to a line, unless only its white space differs.
    const [before = '', after = ''] = indented.every(Boolean) && indented[0] !== indented[1] ? indented : plain;
    return structuredPatch('', '', before, after, '', '', { context: 3, timeout: 1000 });
  }, [heads, areText]);
  const cut = heads
    .map(({ bytes, total }) => [areText ? bytes.length : Math.min(bytes.length, MOST_HEX_BYTES), total] as const)
    .find(([read, total]) => read < total);
  if (!patch) return <Empty title="They differ too much to be compared line by line" />;
  const lines = patch.hunks.flatMap((hunk) => [
    `@ line ${hunk.newStart}`,
    ...hunk.lines.filter((line) => !line.startsWith('\\')),
  ]);
  const draw = (line: string, at: number): ReactNode =>
    line.startsWith('+') ? (
      <ins key={at}>{line}</ins>
    ) : line.startsWith('-') ? (
      <del key={at}>{line}</del>
    ) : (
      <div key={at} className={line.startsWith('@') ? 'muted' : ''}>
        {line}
      </div>
    );
  return (
    <>
      {cut && <Callout tone="info">Only the first {size(cut[0])} were compared.</Callout>}
      {lines.length > MOST_LINES && (
        <Callout tone="info">Only the first {MOST_LINES} lines of the differences are shown.</Callout>
      )}
      {lines.length ? (
        <div className="viewer">
          <pre tabIndex={0}>{lines.slice(0, MOST_LINES).map(draw)}</pre>
        </div>
      ) : (
        <Empty title={cut ? 'They begin the same' : 'The content is the same'} />
      )}
    </>
  );
}

const MOST_LINES = 5000;
