import {
  ArrowRightFromLine,
  ArrowRightToLine,
  Box,
  Cloud,
  Cpu,
  FileSearch,
  FileText,
  FolderTree,
  Funnel,
  GitFork,
  Inbox,
  Merge,
  Plug,
  Radio,
  ScrollText,
  Send,
  Sparkles,
  Split,
  StickyNote,
  Waypoints,
  WandSparkles,
  type LucideIcon,
} from 'lucide-react';
import type { ReactNode } from 'react';
import type { Entity, Kind } from '../api/types';
import { Pill, type Tone } from '../parts/controls';
import { sentence, shortType } from '../parts/format';

export const ICONS: Record<Kind, LucideIcon> = {
  processors: Cpu,
  'process-groups': FolderTree,
  'remote-process-groups': Cloud,
  'input-ports': ArrowRightToLine,
  'output-ports': ArrowRightFromLine,
  funnels: Funnel,
  labels: StickyNote,
  connections: Waypoints,
  'controller-services': Plug,
  'reporting-tasks': FileText,
};

/** NiFi's types begin with a verb, which says enough of what they do. */
const FAMILIES: [RegExp, string, LucideIcon][] = [
  [/^(Listen|Consume|HandleHttpRequest)/, 'source', Radio],
  [/^(Get|List|Tail|Fetch)/, 'source', Inbox],
  [/^Generate/, 'source', Sparkles],
  [/^(Put|Publish|Post|Push|Invoke|Delete|HandleHttpResponse)/, 'sink', Send],
  [/^Log/, 'sink', ScrollText],
  [/^(Route|Distribute|Detect|Validate|Control|Retry|Wait|Enforce)/, 'route', GitFork],
  [/^(Split|Unpack|Segment|Partition|Duplicate)/, 'change', Split],
  [/^Merge/, 'change', Merge],
  [/^(Evaluate|Extract|Query|Lookup|Parse)/, 'change', FileSearch],
  [/^(Update|Replace|Convert|Jolt|Transform|Attributes)/, 'change', WandSparkles],
];

export function Emblem({ kind, type }: { kind: Kind; type?: string }): ReactNode {
  const known =
    kind === 'processors'
      ? (FAMILIES.find(([verb]) => verb.test(shortType(type))) ?? ([0, 'change', Box] as const))
      : undefined;
  const Icon = known?.[2] ?? ICONS[kind];
  return (
    <span className={`emblem ${known?.[1] ?? ''}`}>
      <Icon />
    </span>
  );
}

/** Such as `Running` or `Invalid`. Groups and drawings have none. */
export function statusOf({ component, status }: Entity): string | undefined {
  if (component?.transmitting !== undefined) return component.transmitting ? 'Running' : 'Stopped';
  return status?.runStatus && sentence(status.runStatus);
}

const TONES: Record<string, Tone> = { Running: 'good', Enabled: 'good', Invalid: 'warn' };

export function Status({ entity }: { entity: Entity }): ReactNode {
  const status = statusOf(entity);
  return (
    status && (
      <Pill tone={TONES[status]}>
        <i />
        {status}
      </Pill>
    )
  );
}
