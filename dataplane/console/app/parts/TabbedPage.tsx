import type { ReactNode } from 'react';
import { go, type Place } from '../shell/location';
import { Page, Tabs } from './controls';

interface Props {
  title: string;
  about: string;
  place: Place;
  tabs: Record<string, ReactNode>;
}

/** The open tab is part of the address. */
export function TabbedPage({ title, about, place, tabs }: Props): ReactNode {
  const [names, slug] = [Object.keys(tabs), (name: string): string => name.toLowerCase().replaceAll(' ', '-')];
  const current = names.find((name) => slug(name) === place.subject) ?? names[0] ?? '';
  return (
    <Page title={title} about={about}>
      <div className="ruled">
        <Tabs tabs={names} current={current} onChange={(name) => go(`${place.page}/${slug(name)}`)} />
      </div>
      {tabs[current]}
    </Page>
  );
}
