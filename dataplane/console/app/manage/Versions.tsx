import { GitBranch } from 'lucide-react';
import type { ReactNode } from 'react';
import { send, url } from '../api/client';
import { edit, remove, seen } from '../api/edits';
import { useApi } from '../api/queries';
import type { Revision, VersionControl } from '../api/types';
import { ask } from '../parts/ask';
import { Pill } from '../parts/controls';
import { Dialog, open, type Close } from '../parts/dialogs';
import type { Field } from '../parts/fields';
import { sentence } from '../parts/format';
import { Empty, Loaded } from '../parts/states';
import { Table } from '../parts/Table';
import { VersionList, WithRegistry } from './registry';

interface Control {
  processGroupRevision: Revision;
  versionControlInformation: VersionControl | null;
}

interface Differences {
  componentDifferences: { componentName: string; componentType: string; differences: { difference: string }[] }[];
}

interface Props {
  id: string;
  name: string;
}

const COMMENTS: Field = { name: 'comments', label: 'What changed', type: 'area' };

export function openVersions(id: string, name: string): void {
  open((close) => <Versions id={id} name={name} close={close} />);
}

function Versions({ id, name, close }: Props & { close: Close }): ReactNode {
  const query = useApi<Control>(url`/versions/process-groups/${id}`);
  return (
    <Dialog title={`Versions of ${name}`} size="medium" onClose={close}>
      <div className="body">
        <WithRegistry>
          <Loaded query={query}>{(control) => <Standing id={id} name={name} control={control} />}</Loaded>
        </WithRegistry>
      </div>
    </Dialog>
  );
}

function Standing({ id, name, control }: Props & { control: Control }): ReactNode {
  const [path, about, owner] = [
    url`/versions/process-groups/${id}`,
    control.versionControlInformation,
    { revision: control.processGroupRevision },
  ];
  const post = (label: string, to: string, body: object): Promise<unknown> =>
    edit(label, () => send('POST', to, { processGroupRevision: seen(owner), ...body }));
  const commit = (fields: Field[]): void =>
    ask<{ isForced?: boolean }>({
      title: `Commit ${name}`,
      fields,
      verb: 'Commit',
      submit: ({ isForced, ...given }) =>
        post('Commit', path, { versionedFlow: { ...given, action: isForced ? 'FORCE_COMMIT' : 'COMMIT' } }),
    });
  if (!about) {
    const fields: Field[] = [
      { name: 'bucketId', label: 'Bucket', initial: 'default', isHalf: true },
      { name: 'flowName', label: 'Flow', initial: name, isHalf: true },
      COMMENTS,
    ];
    return (
      <Empty icon={GitBranch} title="It is not under version control">
        <button className="primary" onClick={() => commit(fields)}>
          Start version control
        </button>
      </Empty>
    );
  }
  const { state = '' } = about;
  const isModified = state.includes('MODIFIED');
  const force: Field[] = state.includes('STALE')
    ? [{ name: 'isForced', label: 'Commit over the newer version', type: 'check' }]
    : [];
  const revert = (): void =>
    ask({
      title: 'Revert the local changes?',
      verb: 'Revert',
      isDangerous: true,
      submit: () => post('Revert', url`/versions/revert-requests/process-groups/${id}`, {}),
    });
  const leave = (): void =>
    ask({
      title: 'Stop version control?',
      text: 'The group and the registry both stay as they are.',
      verb: 'Stop',
      submit: () => remove('Stop version control', path, owner),
    });
  const move = (version: string): void =>
    ask({
      title: `Change to ${version.slice(0, 7)}?`,
      text: 'Queues that stay keep their FlowFiles, and a group that runs goes on running.',
      verb: 'Change',
      submit: () =>
        post('Change version', url`/versions/update-requests/process-groups/${id}`, {
          versionControlInformation: { version },
        }),
    });
  return (
    <>
      <div className="row">
        <div className="grow">
          <h3>
            {about.bucketId} / {about.flowId}{' '}
            <Pill tone={state === 'UP_TO_DATE' ? 'good' : 'warn'}>{sentence(state)}</Pill>
          </h3>
          <p className="muted">{about.stateExplanation}</p>
        </div>
        <button onClick={leave}>Stop version control</button>
        {isModified && <button onClick={revert}>Revert</button>}
        {isModified && (
          <button className="primary" onClick={() => commit([COMMENTS, ...force])}>
            Commit
          </button>
        )}
      </div>
      {isModified && <LocalChanges id={id} />}
      <VersionList shelf={about} current={about.version} verb="Change to this" onPick={move} />
    </>
  );
}

function LocalChanges({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useApi<Differences>(url`/process-groups/${id}/local-modifications`)}>
      {({ componentDifferences }) => (
        <Table
          rows={componentDifferences}
          empty={null}
          columns={[
            {
              title: 'Changed here',
              cell: (it) => (
                <>
                  {it.componentName}
                  <p className="help">{it.componentType}</p>
                </>
              ),
            },
            {
              title: 'How',
              style: 'mono',
              cell: (it) => it.differences.map(({ difference }) => difference).join('\n'),
            },
          ]}
        />
      )}
    </Loaded>
  );
}
