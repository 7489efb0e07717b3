import type { Revision } from '../api/types';
import type { Choice } from '../parts/fields';

/** A user, or a group of users. */
export interface Tenant {
  id: string;
  revision: Revision;
  component?: { identity: string; users?: Tenant[]; userGroups?: Tenant[]; accessPolicies?: Policy[] } | null;
}

export interface Policy {
  id: string;
  revision: Revision;
  component?: { resource: string; action: string; users: Tenant[]; userGroups: Tenant[] } | null;
}

export const choicesOf = (tenants: Tenant[] = []): Choice[] =>
  tenants.map(({ id, component }) => [id, component?.identity ?? id]);

export const identitiesOf = (tenants?: Tenant[]): string[] => choicesOf(tenants).map(([, identity]) => identity);

export const references = (ids: string[]): { id: string }[] => ids.map((id) => ({ id }));
