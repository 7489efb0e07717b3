import { Search as Icon } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { url } from '../api/client';
import { useApi } from '../api/queries';
import type { Named } from '../api/types';
import { Pill } from '../parts/controls';
import { Modal, type Close } from '../parts/dialogs';
import { Finder } from '../parts/Finder';
import { count } from '../parts/format';
import { useSettled } from '../parts/settled';
import { Empty, Loaded } from '../parts/states';
import { go, reveal } from './location';

interface Match extends Named {
  parentGroup?: Named | null;
  matches: string[];
}

const MOST = 100;

export function Search({ close }: { close: Close }): ReactNode {
  const [text, setText] = useState('');
  const wanted = useSettled(text.trim());
  const query = useApi<{ searchResultsDTO: Record<string, Match[]> }>(
    wanted ? url`/flow/search-results?q=${wanted}` : undefined,
  );
  const found = Object.entries(query.data?.searchResultsDTO ?? {}).flatMap(([key, list]) =>
    list.map((it) => ({ ...it, kind: nounOf(key) })),
  );
  const isNamed = (it: Match): number => Number(it.name.toLowerCase().includes(wanted.toLowerCase()));
  const pick = ({ id, kind, parentGroup }: Match & { kind: string }): void => {
    if (kind === 'parameter context') go(`parameters/${id}`);
    else if (!parentGroup) go('flow');
    else if (kind === 'controller service') go(`services/${parentGroup.id}`);
    else reveal(parentGroup.id, id);
  };
  return (
    <Modal label="Search the flow" className="medium palette" onClose={close}>
      <Finder
        label="Search names, types, properties and comments"
        text={text}
        onText={setText}
        onPick={pick}
        items={found.sort((left, right) => isNamed(right) - isNamed(left)).slice(0, MOST)}
        filters={
          found.length > MOST && (
            <span className="muted">
              {MOST} of {count(found.length)}
            </span>
          )
        }
        empty={
          wanted ? (
            <Loaded query={query}>{() => <Empty icon={Icon} title="Nothing matches" />}</Loaded>
          ) : (
            <Empty icon={Icon} title="Search the whole flow" />
          )
        }
        row={(it) => (
          <>
            <div className="row">
              <strong>{it.name || `Unnamed ${it.kind}`}</strong>
              <Pill>{it.kind}</Pill>
              <span className="muted end">{it.parentGroup?.name}</span>
            </div>
            <p>{it.matches.join(' · ')}</p>
          </>
        )}
      />
    </Modal>
  );
}

/** `inputPortResults` as `input port`. */
const nounOf = (key: string): string =>
  key.replace(/(Node)?Results$/, '').replace(/[A-Z]/g, (it) => ` ${it.toLowerCase()}`);
