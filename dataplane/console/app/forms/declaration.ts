import type { UseQueryResult } from '@tanstack/react-query';
import { get } from '../api/client';
import { singular, typePath, useOnce } from '../api/queries';
import type { Component, Kind } from '../api/types';
import type { Choice } from '../parts/fields';

export interface EditorField {
  element: string;
  label: string;
  control: 'text' | 'expression' | 'choice' | 'list';
  choices: Choice[] | null;
  fields: EditorField[] | null;
}

export interface Editor {
  title: string;
  description: string;
  root: string;
  fields: EditorField[];
}

export interface PropertyFacts {
  kind: string;
  conditional: boolean;
  /** The types of service that are known to fit, and known not to. */
  services?: { fitting: string[]; unfit: string[] };
}

/** What a component's type says of itself. */
export interface Declaration {
  typeDescription: string;
  dynamicProperties: { description: string; expressionLanguageScope: string }[];
  supportsSensitiveDynamicProperties: boolean;
  writesAttributes?: { name: string; description: string }[];
  properties: Record<string, PropertyFacts>;
  editor: Editor | null;
}

/** It is null for what has no type, or one that this build lacks. */
export function useDeclaration(
  kind: Kind,
  { type, bundle, extensionMissing }: Component,
): UseQueryResult<Declaration | null> {
  const path = type && bundle && !extensionMissing ? typePath(type, bundle) : undefined;
  return useOnce(['declaration', path], async () => {
    if (!path) return null;
    const parts = await Promise.all([
      get<object>(`/flow/${singular(kind)}-definition/${path}`),
      get<object>(`/penstock/forms/${path}`),
    ]);
    return Object.assign({}, ...parts) as Declaration;
  });
}
