/** The controls around the canvas. */

import { useReactFlow } from '@xyflow/react';
import { ChevronRight, Ellipsis, Maximize, Minus, Play, Plus, Settings2, Square } from 'lucide-react';
import { Fragment, type ReactNode } from 'react';
import { trail } from '../api/edits';
import { useApi, useUser } from '../api/queries';
import type { Breadcrumb, Named } from '../api/types';
import { configure } from '../forms/Inspector';
import { IconButton, Pill } from '../parts/controls';
import { compact, plural, size } from '../parts/format';
import { openMenu, type Command } from '../parts/menu';
import { attempt } from '../parts/notices';
import { useStore } from '../parts/store';
import { addCommands } from './adding';
import { canvasCommands, elementCommands, groupCommands, historyCommand, selectionOf } from './commands';
import { nameOf } from './graph';
import { switchAll } from './running';
import { useScene, type Scene } from './scene';

export function Breadcrumbs({ last, page }: { last: Breadcrumb; page: string }): ReactNode {
  const chain = (crumb: Breadcrumb): Named[] => [
    ...(crumb.parentBreadcrumb ? chain(crumb.parentBreadcrumb) : []),
    crumb.breadcrumb,
  ];
  return (
    <nav className="crumbs" aria-label="Groups">
      {chain(last).map(({ id, name }, place) => (
        <Fragment key={id}>
          {place > 0 && <ChevronRight />}
          <a href={`#/${page}/${id}`} aria-current={id === last.breadcrumb.id ? 'location' : undefined}>
            {name || 'Flow'}
          </a>
        </Fragment>
      ))}
    </nav>
  );
}

function CommandButton({ command, disabled }: { command: Command; disabled?: boolean }): ReactNode {
  return (
    <IconButton
      icon={command.icon}
      label={command.label}
      keys={command.keys}
      disabled={disabled}
      onClick={() => attempt(command.run())}
    />
  );
}

export function TopBar({ group: { id, breadcrumb } }: Pick<Scene, 'group'>): ReactNode {
  const [steps, scene] = [useStore(trail), useScene()];
  const mayUndo = useUser().data?.controllerPermissions.canWrite;
  const more = (button: HTMLElement): void =>
    openMenu(button, [groupCommands(id, breadcrumb.breadcrumb.name), ...canvasCommands(scene()).slice(1)]);
  return (
    <header className="topbar">
      <Breadcrumbs last={breadcrumb} page="flow" />
      <Totals />
      {mayUndo &&
        (['undo', 'redo'] as const).map((way) => (
          <CommandButton key={way} command={historyCommand(way)} disabled={!steps[way].length} />
        ))}
      <button onClick={() => attempt(switchAll(id, 'RUNNING'))}>
        <Play className="good" />
        Start all
      </button>
      <button onClick={() => attempt(switchAll(id, 'STOPPED'))}>
        <Square />
        Stop all
      </button>
      <IconButton icon={Settings2} label="Group settings" onClick={() => configure('process-groups', id)} />
      <IconButton icon={Ellipsis} label="More for this group" onClick={more} />
    </header>
  );
}

type Status = Record<'runningCount' | 'stoppedCount' | 'invalidCount' | 'flowFilesQueued' | 'bytesQueued', number>;

function Totals(): ReactNode {
  const status = useApi<{ controllerStatus: Status }>('/flow/status', 2000).data?.controllerStatus;
  return (
    <div className="totals" title="In the whole flow">
      {!!status?.runningCount && <Pill tone="good">{status.runningCount} running</Pill>}
      {!!status?.stoppedCount && <Pill>{status.stoppedCount} stopped</Pill>}
      {!!status?.invalidCount && <Pill tone="warn">{status.invalidCount} invalid</Pill>}
      {!!status?.flowFilesQueued && (
        <Pill tone="info">
          {compact(status.flowFilesQueued)} queued · {size(status.bytesQueued)}
        </Pill>
      )}
    </div>
  );
}

export function AddBar({ scene }: { scene: Scene }): ReactNode {
  const [first, ...others] = addCommands(scene);
  return (
    <div className="float add" role="toolbar" aria-label="Add">
      <button className="primary" title="Add a processor (A)" onClick={first?.run}>
        <Plus />
        Processor
      </button>
      {others.map((command) => (
        <CommandButton key={command.label} command={command} />
      ))}
    </div>
  );
}

export function SelectionBar({ scene }: { scene: Scene }): ReactNode {
  const selection = selectionOf(scene);
  if (!selection[0]) return null;
  const sections = elementCommands(scene, selection);
  const chief = sections
    .flat()
    .filter((it) => !!it)
    .filter((it) => it.keys);
  return (
    <div className="float selection" role="toolbar" aria-label="Selection">
      <strong>{selection.length > 1 ? plural(selection.length, 'element') : nameOf(selection[0])}</strong>
      {chief.map((command) => (
        <CommandButton key={command.label} command={command} />
      ))}
      <IconButton icon={Ellipsis} label="More" keys="M" onClick={(button) => openMenu(button, sections)} />
    </div>
  );
}

export function ZoomBar(): ReactNode {
  const [view, scene] = [useReactFlow(), useScene()];
  return (
    <div className="float zoom" role="toolbar" aria-label="Zoom">
      <IconButton icon={Minus} label="Zoom out" keys="-" onClick={() => void view.zoomOut()} />
      <IconButton icon={Plus} label="Zoom in" keys="+" onClick={() => void view.zoomIn()} />
      <IconButton icon={Maximize} label="Fit to window" keys="F" onClick={() => scene().fit()} />
    </div>
  );
}
