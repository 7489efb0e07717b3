import type { ReactNode } from 'react';
import { TabbedPage } from '../parts/TabbedPage';
import type { Place } from '../shell/location';
import { Overview } from './Overview';
import { Peers } from './Peers';
import { Audit, Bulletins, Counters } from './records';
import { StatusHistory } from './StatusHistory';
import { Storage } from './Storage';

export function Health(place: Place): ReactNode {
  const tabs = {
    Now: <Overview />,
    'Last day': <StatusHistory kind="process-groups" id="root" />,
    Storage: <Storage />,
    'Site-to-site': <Peers />,
    Bulletins: <Bulletins />,
    Counters: <Counters />,
    Audit: <Audit />,
  };
  return <TabbedPage title="Health" about="How this node is doing." place={place} tabs={tabs} />;
}
