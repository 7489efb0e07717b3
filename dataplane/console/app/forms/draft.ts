/** Unsaved changes to an element. Only they are sent, so two people can edit different settings of it at once. */

import { useState } from 'react';
import { get, Refusal, send } from '../api/client';
import { edit, pathOf, seen } from '../api/edits';
import { cache } from '../api/queries';
import type { Entity, Kind } from '../api/types';

/** The keys that lead to a setting in a component. */
export type Path = string[];

export interface Change {
  path: Path;
  value: unknown;
  /** What the user saw before changing it. */
  base: unknown;
}

export interface Draft {
  changes: Change[];
  /** Those whose settings someone else has changed meanwhile. */
  conflicts: Change[];
  read: <T>(path: Path) => T | undefined;
  write: (path: Path, value: unknown) => void;
  resolve: (change: Change, keepsOwn: boolean) => void;
  save: (label: string) => Promise<void>;
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce(
    (inner, key) => (inner && Object.hasOwn(inner, key) ? (inner as Record<string, unknown>)[key] : undefined),
    root,
  );
}

const isEqual = (left: unknown, right: unknown): boolean =>
  JSON.stringify(left ?? null) === JSON.stringify(right ?? null);

export function useDraft(kind: Kind, entity: Entity): Draft {
  const [changes, setChanges] = useState<Change[]>([]);
  const conflictsWith = ({ component }: Entity): Change[] =>
    changes.filter(({ path, base, value }) =>
      [base, value].every((known) => !isEqual(valueAt(component, path), known)),
    );
  const find = (path: Path): Change | undefined => changes.find((change) => isEqual(change.path, path));
  return {
    changes,
    conflicts: conflictsWith(entity),
    read: <T>(path: Path) => (find(path) ?? { value: valueAt(entity.component, path) }).value as T | undefined,
    write: (path, value) =>
      setChanges((all) => {
        const old = all.find((change) => isEqual(change.path, path)) ?? {
          path,
          value,
          base: valueAt(entity.component, path),
        };
        if (isEqual(value, old.base)) return all.filter((change) => change !== old);
        return all.includes(old) ? all.with(all.indexOf(old), { ...old, value }) : [...all, old];
      }),
    resolve: (change, keepsOwn) => {
      const kept = keepsOwn ? [{ ...change, base: valueAt(entity.component, change.path) }] : [];
      setChanges(changes.flatMap((other) => (other === change ? kept : other)));
    },
    save: async (label) => {
      if (!changes.length) return;
      const path = pathOf(kind, entity.id);
      await edit(label, async () => {
        const latest = await get<Entity>(path);
        cache.setQueryData([path], latest);
        if (conflictsWith(latest).length)
          throw new Refusal(409, 'Nothing was saved, since someone else has changed the same setting.');
        await send('PUT', path, { revision: seen(latest), component: nested(changes) });
      });
      setChanges((all) => all.filter((change) => !changes.includes(change)));
    },
  };
}

/** Its objects have no prototype, since a property may have any name. */
function nested(changes: Change[]): object {
  type Tree = Record<string, unknown>;
  const root = Object.create(null) as Tree;
  for (const { path, value } of changes) {
    const parent = path.slice(0, -1).reduce((tree, key) => (tree[key] ??= Object.create(null)) as Tree, root);
    parent[path.at(-1) ?? ''] = value;
  }
  return root;
}
