/** The settings of each kind of element, beside its properties. A field's name is its path in the component. */

import type { Kind } from '../api/types';
import type { Choice, Field } from '../parts/fields';
import { sentence } from '../parts/format';

const words = (...values: string[]): Choice[] => values.map((value) => [value, sentence(value)]);
const half = (name: string, label: string, help?: string, choices?: Choice[]): Field => ({
  name,
  label,
  help,
  choices,
  isHalf: true,
});
const within = (parent: string, fields: Field[]): Field[] =>
  fields.map((field) => ({ ...field, name: `${parent}.${field.name}` }));

const NAME: Field = { name: 'name', label: 'Name' };
const COMMENTS: Field = { name: 'comments', label: 'Comments', type: 'area' };
const BULLETINS = half('bulletinLevel', 'Bulletin level', undefined, words('DEBUG', 'INFO', 'WARN', 'ERROR', 'NONE'));
const TASKS = half(
  'concurrentlySchedulableTaskCount',
  'Concurrent tasks',
  'A limit over the node, for work that calls out.',
);
const SCHEDULE = [
  half('schedulingStrategy', 'Run by', undefined, [
    ['TIMER_DRIVEN', 'Timer'],
    ['CRON_DRIVEN', 'Cron'],
  ]),
  half('schedulingPeriod', 'Schedule', 'The pause between runs, such as 5 sec, or a cron expression.'),
];
const PORT: Field[] = [NAME, { name: 'allowRemoteAccess', label: 'Open to site-to-site', type: 'check' }, COMMENTS];

export const RETRY = within('config', [
  half('retryCount', 'Retry attempts'),
  half('maxBackoffPeriod', 'Longest wait'),
  {
    name: 'backoffMechanism',
    label: 'Between attempts',
    choices: [
      ['PENALIZE_FLOWFILE', 'Only the FlowFile waits'],
      ['YIELD_PROCESSOR', 'The whole processor waits'],
    ],
  },
]);

export const SETTINGS: Record<Kind, Field[]> = {
  processors: [
    NAME,
    ...within('config', [
      ...SCHEDULE,
      TASKS,
      half('executionNode', 'In a cluster, run on', undefined, [
        ['ALL', 'All nodes'],
        ['PRIMARY', 'The primary node'],
      ]),
      half('penaltyDuration', 'Penalty', 'How long a penalized FlowFile waits.'),
      half('yieldDuration', 'Yield', 'How long it rests when it cannot work.'),
      BULLETINS,
    ]),
    COMMENTS,
  ],
  'controller-services': [NAME, BULLETINS, COMMENTS],
  'reporting-tasks': [NAME, ...SCHEDULE, COMMENTS],
  'process-groups': [
    NAME,
    { name: 'parameterContext.id', label: 'Parameter context', choices: [['', 'That of the parent group']] },
    half(
      'executionEngine',
      'Execution engine',
      'A stateless group does its work as one transaction.',
      words('INHERITED', 'STANDARD', 'STATELESS'),
    ),
    half(
      'statelessContentStorageLocation',
      'Content storage',
      'For a stateless group. Content in memory cannot be replayed.',
      words('CONTENT_REPOSITORY', 'IN_MEMORY'),
    ),
    half('maxConcurrentTasks', 'Concurrent transactions'),
    half('statelessFlowTimeout', 'Transaction timeout'),
    half('flowfileConcurrency', 'Input at a time', undefined, [
      ['UNBOUNDED', 'Any amount'],
      ['SINGLE_FLOWFILE_PER_NODE', 'One FlowFile'],
      ['SINGLE_BATCH_PER_NODE', 'One batch'],
    ]),
    half('flowfileOutboundPolicy', 'Output leaves', undefined, [
      ['STREAM_WHEN_AVAILABLE', 'When it is ready'],
      ['BATCH_OUTPUT', 'All together'],
    ]),
    half('defaultBackPressureObjectThreshold', 'Back pressure count', 'For new connections.'),
    half('defaultBackPressureDataSizeThreshold', 'Back pressure size', 'For new connections.'),
    half('defaultFlowFileExpiration', 'Expiration', 'For new connections.'),
    COMMENTS,
  ],
  connections: [
    NAME,
    { name: 'destination.id', label: 'Destination', choices: [] },
    { name: 'selectedRelationships', label: 'Relationships', type: 'many' },
    half('backPressureObjectThreshold', 'Back pressure count', 'Its source waits while it holds this many.'),
    half('backPressureDataSizeThreshold', 'Back pressure size', 'Or this much. Zero is no limit.'),
    half('flowFileExpiration', 'Expiration', 'Older FlowFiles are dropped. 0 sec is never.'),
    {
      name: 'prioritizers',
      label: 'Prioritizers',
      type: 'ordered',
      help: 'They count in the order in which you pick them.',
    },
    half(
      'loadBalanceStrategy',
      'Load balancing',
      'Over the nodes of a cluster.',
      words('DO_NOT_LOAD_BALANCE', 'ROUND_ROBIN', 'SINGLE_NODE', 'PARTITION_BY_ATTRIBUTE'),
    ),
    half(
      'loadBalanceCompression',
      'Compression',
      undefined,
      words('DO_NOT_COMPRESS', 'COMPRESS_ATTRIBUTES_ONLY', 'COMPRESS_ATTRIBUTES_AND_CONTENT'),
    ),
    half('loadBalancePartitionAttribute', 'Attribute to partition by'),
  ],
  'remote-process-groups': [
    NAME,
    { name: 'targetUris', label: 'URLs', help: 'Separated by commas.' },
    half(
      'transportProtocol',
      'Transport',
      undefined,
      ['QUIC', 'RAW', 'HTTP'].map((it) => [it, it]),
    ),
    half('communicationsTimeout', 'Timeout'),
    half('yieldDuration', 'Yield'),
    COMMENTS,
  ],
  'input-ports': PORT,
  'output-ports': PORT.toSpliced(1, 0, {
    name: 'portFunction',
    label: 'Function',
    help: 'In a stateless group, a failure port fails the transaction.',
    choices: words('STANDARD', 'FAILURE'),
  }),
  labels: [{ name: 'label', label: 'Text', type: 'area' }],
  funnels: [],
};
