import type { ReactNode } from 'react';
import type { OnNode } from '../api/client';
import { Pill, type Tone } from '../parts/controls';

/** A summary has only the first part, and a user who may not see its data gets no attributes. */
export interface ProvenanceEvent extends OnNode {
  id: string;
  eventId: number;
  eventType: string;
  eventTimestamp: string;
  flowFileUuid: string;
  fileSizeBytes?: number;
  componentId: string;
  componentName: string;
  componentType: string;
  groupId?: string;

  relationship?: string;
  transitUri?: string;
  details?: string;
  lineageDuration?: number;
  parentUuids?: string[];
  replayAvailable?: boolean;
  replayExplanation?: string;
  attributes?: { name: string; value: string | null; previousValue: string | null }[];
  attributesComplete?: boolean;
  contentEqual?: boolean;
  inputContentAvailable?: boolean;
  outputContentAvailable?: boolean;
}

const TONES: Record<string, Tone> = {
  CREATE: 'good',
  RECEIVE: 'good',
  FETCH: 'good',
  REPLAY: 'good',
  ATTRIBUTES_MODIFIED: 'info',
  CONTENT_MODIFIED: 'info',
  FORK: 'info',
  CLONE: 'info',
  JOIN: 'info',
  ROUTE: 'plain',
  TRANSFER: 'plain',
  DOWNLOAD: 'plain',
  SEND: 'good',
  REMOTE_INVOCATION: 'plain',
  DROP: 'warn',
  EXPIRE: 'bad',
};

export const EVENT_TYPES = Object.keys(TONES).sort();

export function EventType({ event }: { event: ProvenanceEvent }): ReactNode {
  return <Pill tone={TONES[event.eventType]}>{event.eventType}</Pill>;
}
