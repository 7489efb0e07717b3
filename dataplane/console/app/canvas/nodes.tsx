import { Handle, NodeResizer, Position, type Node, type NodeProps } from '@xyflow/react';
import { ArrowRight, CircleAlert, TriangleAlert } from 'lucide-react';
import { memo, type ReactNode } from 'react';
import { send } from '../api/client';
import { edit, pathOf, seen } from '../api/edits';
import type { Entity } from '../api/types';
import { Prose } from '../forms/Prose';
import { Pill } from '../parts/controls';
import { compact, plural, sentence, shortType, size } from '../parts/format';
import { attempt } from '../parts/notices';
import { nameOf, nounOf, type Element, type FlowNode } from './graph';
import { useReading, type Reading } from './readings';
import { Emblem, Status, statusOf } from './status';
import { useIsFar } from './zoom';

export const ElementNode = memo(
  function ElementNode({ data }: NodeProps<Node<FlowNode['data']>>): ReactNode {
    const [{ kind, entity }, isFar] = [data, useIsFar()];
    const isSmall = kind === 'funnels' || kind.endsWith('-ports');
    const canSend = entity.permissions.canWrite && kind !== 'output-ports' && !isFar;
    return (
      <div
        className={`card ${kind} ${statusOf(entity)?.toLowerCase() ?? ''} ${entity.component ? '' : 'hidden'} ${isFar ? 'far' : ''}`}
      >
        {isFar ? <Distant {...data} /> : isSmall ? <Small {...data} /> : <Large {...data} />}
        <Handle type="target" position={Position.Top} isConnectable={false} className="unseen" />
        <Handle
          type="source"
          position={Position.Right}
          isConnectable={canSend}
          isConnectableEnd={false}
          className={canSend ? 'outlet' : 'unseen'}
          title="Drag to connect"
        >
          {canSend && <ArrowRight />}
        </Handle>
      </div>
    );
  },
  (before, after) => before.data === after.data,
);

function Distant(element: Element): ReactNode {
  const hasBulletins = !!useReading(element.entity.id).bulletins;
  return element.kind !== 'funnels' && <strong className={hasBulletins ? 'bad' : ''}>{nameOf(element)}</strong>;
}

function Small(element: Element): ReactNode {
  const { kind, entity } = element;
  const bulletin = useReading(entity.id).bulletins?.at(-1);
  if (kind === 'funnels') return <Emblem kind={kind} />;
  return (
    <header title={bulletin?.bulletin?.message ?? entity.component?.validationErrors?.join('\n')}>
      <Emblem kind={entity.allowRemoteAccess ? 'remote-process-groups' : kind} />
      <strong className={bulletin ? 'bad' : ''}>{nameOf(element)}</strong>
      <span className="lamp" title={statusOf(entity)} role="img" aria-label={statusOf(entity)} />
    </header>
  );
}

function Large(element: Element): ReactNode {
  const [{ kind, entity }, reading] = [element, useReading(element.entity.id)];
  const { component } = entity;
  const [problems, bulletin] = [component?.validationErrors, reading.bulletins?.at(-1)];
  const isGroup = kind === 'process-groups';
  return (
    <>
      <header>
        <Emblem kind={kind} type={component?.type} />
        <div>
          <strong title={component?.comments || component?.name}>{nameOf(element)}</strong>
          <small>
            {component?.targetUris ??
              (component?.type ? shortType(component.type) : component?.comments || sentence(nounOf(kind)))}
          </small>
        </div>
        {component?.executionEngine === 'STATELESS' && <Pill tone="info">Stateless</Pill>}
        {component?.versionControlInformation && <Pill>{component.versionControlInformation.version.slice(0, 7)}</Pill>}
        <Status entity={entity} />
      </header>
      {isGroup && !bulletin && <Members entity={entity} />}
      {component?.contents && !bulletin && (
        <p className="members">
          <Pill>{plural(component.contents.inputPorts.length, 'input port')}</Pill>
          <Pill>{plural(component.contents.outputPorts.length, 'output port')}</Pill>
        </p>
      )}
      {bulletin && (
        <p className="trouble bad" title={bulletin.bulletin?.message}>
          <CircleAlert />
          <span>{bulletin.bulletin?.message ?? 'It has a bulletin that you may not see.'}</span>
        </p>
      )}
      {problems && statusOf(entity) === 'Invalid' && !bulletin ? (
        <p className="trouble problems warn" title={problems.join('\n')}>
          <TriangleAlert />
          <span>
            <Prose text={problems[0] ?? ''} />
          </span>
          {problems.length > 1 && <b>+{problems.length - 1}</b>}
        </p>
      ) : (
        <Figures element={element} reading={reading} />
      )}
    </>
  );
}

function Members({ entity }: { entity: Entity }): ReactNode {
  const states = [
    ['running', 'good', entity.runningCount],
    ['stopped', 'plain', entity.stoppedCount],
    ['invalid', 'warn', entity.invalidCount],
    ['disabled', 'plain', entity.disabledCount],
  ] as const;
  return (
    <p className="members">
      {states.map(
        ([state, tone, number]) =>
          !!number && (
            <Pill key={state} tone={tone}>
              {number} {state}
            </Pill>
          ),
      )}
    </p>
  );
}

function Figures({ element: { kind, entity }, reading }: { element: Element; reading: Reading }): ReactNode {
  const flow = (label: string, side: 'In' | 'Out' | 'Sent' | 'Received'): ReactNode => {
    const [files, bytes] = [reading.rates[`flowFiles${side}`] ?? 0, reading.rates[`bytes${side}`] ?? 0];
    const total = reading[`flowFiles${side}`];
    return (
      <Figure
        label={label}
        value={`${compact(files)}/s`}
        isIdle={!files}
        note={files ? `${size(bytes)}/s` : total ? `${compact(total)} in all` : ''}
      />
    );
  };
  if (kind === 'remote-process-groups')
    return (
      <div className="figures">
        {flow('Sent', 'Sent')}
        {flow('Received', 'Received')}
      </div>
    );
  const { flowFilesQueued: queued = 0, bytesQueued = 0 } = reading;
  return (
    <div className="figures">
      {entity.inputRequirement !== 'INPUT_FORBIDDEN' && flow('In', 'In')}
      {kind === 'process-groups' && (
        <Figure label="Queued" value={compact(queued)} isIdle={!queued} note={queued ? size(bytesQueued) : ''} />
      )}
      {flow('Out', 'Out')}
    </div>
  );
}

function Figure(props: { label: string; value: string; note: string; isIdle: boolean }): ReactNode {
  return (
    <div className={props.isIdle ? 'idle' : ''}>
      <small>{props.label}</small>
      <b>{props.value}</b>
      <span>{props.note}</span>
    </div>
  );
}

export const LabelNode = memo(function LabelNode({
  data: { entity },
  selected,
}: NodeProps<Node<FlowNode['data']>>): ReactNode {
  const resize = (_: unknown, { x, y, width, height }: Record<'x' | 'y' | 'width' | 'height', number>): void => {
    const body = { revision: seen(entity), component: { position: { x, y }, width, height } };
    attempt(edit('Resize label', () => send('PUT', pathOf('labels', entity.id), body)));
  };
  return (
    <>
      <div className="note">{entity.component?.label}</div>
      {selected && entity.permissions.canWrite && <NodeResizer minWidth={40} minHeight={24} onResizeEnd={resize} />}
    </>
  );
});
