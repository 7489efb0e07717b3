import {
  Activity,
  Braces,
  Check,
  CircleUser,
  Footprints,
  Keyboard,
  Library as Shelf,
  LogOut,
  Monitor,
  Moon,
  Network,
  Plug,
  Search as Lens,
  Sun,
  Unplug,
  Users,
  Workflow,
  type LucideIcon,
} from 'lucide-react';
import { useEffect, type ReactNode } from 'react';
import { isReachable, needsLogin } from '../api/client';
import { refresh, useApi, useUser } from '../api/queries';
import type { User } from '../api/types';
import { FlowPage } from '../canvas/FlowPage';
import { Provenance } from '../data/Provenance';
import { Cluster } from '../health/Cluster';
import { Health } from '../health/Health';
import { Access } from '../manage/Access';
import { Library } from '../manage/Library';
import { Parameters } from '../manage/Parameters';
import { Services } from '../manage/Services';
import { Dialogs, Modal, open } from '../parts/dialogs';
import { sentence } from '../parts/format';
import { useKeys } from '../parts/keys';
import { openMenu, type Command } from '../parts/menu';
import { Notices } from '../parts/notices';
import { Guard, Loaded } from '../parts/states';
import { useStore } from '../parts/store';
import { place, type Place } from './location';
import { Login, logOut } from './Login';
import logo from './logo.svg';
import { Search } from './Search';
import { Shortcuts } from './Shortcuts';
import { setTheme, theme } from './theme';

const PAGES: [string, LucideIcon, (place: Place) => ReactNode][] = [
  ['flow', Workflow, FlowPage],
  ['services', Plug, Services],
  ['parameters', Braces, Parameters],
  ['library', Shelf, Library],
  ['provenance', Footprints, Provenance],
  ['health', Activity, Health],
  ['cluster', Network, Cluster],
  ['access', Users, Access],
];

const SEARCH: Command = {
  label: 'Search',
  icon: Lens,
  keys: 'Ctrl+K',
  run: () => open((close) => <Search close={close} />),
};
const KEYS: Command = {
  label: 'Keyboard',
  icon: Keyboard,
  keys: '?',
  run: () => open((close) => <Shortcuts close={close} />),
};

export function App(): ReactNode {
  const [user, isOut] = [useUser(), useStore(needsLogin)];
  // Another tab may have logged in.
  useEffect(() => void (user.dataUpdatedAt && needsLogin.set(false)), [user.dataUpdatedAt]);
  if (user.data) return <Shell user={user.data} isOut={isOut} />;
  return <div className="gate">{isOut ? <Login /> : <Loaded query={user}>{() => null}</Loaded>}</div>;
}

function Shell({ user, isOut }: { user: User; isOut: boolean }): ReactNode {
  const [here, isUp] = [useStore(place), useStore(isReachable)];
  const summary = useApi<{ clusterSummary: { clustered: boolean } }>('/flow/cluster/summary');
  const pages = PAGES.filter(([name]) => name !== 'cluster' || summary.data?.clusterSummary.clustered);
  const [current, , Content] = pages.find(([name]) => name === here.page) ?? ['flow', Workflow, FlowPage];
  const group = here.subject && (current === 'flow' || current === 'services') ? `/${here.subject}` : '';
  useKeys(() => [SEARCH, { ...SEARCH, keys: '/' }, KEYS]);
  useEffect(() => void (document.title = `${sentence(current)} · Penstock`), [current]);
  useEffect(() => (isUp ? undefined : () => void refresh()), [isUp]);
  return (
    <div className="shell">
      <nav aria-label="Pages">
        <img src={logo} alt="Penstock" />
        {pages.map(([name, Icon]) => (
          <a
            key={name}
            href={`#/${name}${name === 'flow' || name === 'services' ? group : ''}`}
            aria-current={name === current ? 'page' : undefined}
          >
            <Icon />
            {sentence(name)}
          </a>
        ))}
        <button className="last" title="Search (Ctrl+K)" onClick={SEARCH.run}>
          <Lens />
          Search
        </button>
        <button aria-label="Account" title={user.identity} onClick={(event) => accountMenu(event.currentTarget, user)}>
          <CircleUser />
          <span>{user.identity}</span>
        </button>
      </nav>
      <main className={isUp ? '' : 'stale'}>
        {!isUp && (
          <div className="banner" role="alert">
            <Unplug /> The node does not answer. What you see may be out of date. Trying again…
          </div>
        )}
        <Guard key={current}>
          <Content {...here} />
        </Guard>
      </main>
      <Dialogs />
      {isOut && (
        <Modal label="Log in" className="relogin" onClose={() => undefined}>
          <Login former={user.identity} />
        </Modal>
      )}
      <Notices />
    </div>
  );
}

function accountMenu(button: HTMLElement, user: User): void {
  const themes = (
    [
      ['light', Sun],
      ['dark', Moon],
      ['system', Monitor],
    ] as const
  ).map(([name, icon]) => ({
    label: `${sentence(name)} theme`,
    icon: theme.value === name ? Check : icon,
    run: () => setTheme(name),
  }));
  openMenu(button, [themes, [KEYS], [user.logoutSupported && { label: 'Log out', icon: LogOut, run: logOut }]]);
}
