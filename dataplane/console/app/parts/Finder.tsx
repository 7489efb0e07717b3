import { Search } from 'lucide-react';
import { useId, useState, type KeyboardEvent, type ReactNode } from 'react';

interface Props<T> {
  label: string;
  text: string;
  onText: (text: string) => void;
  filters?: ReactNode;
  items: T[];
  row: (item: T) => ReactNode;
  empty: ReactNode;
  onPick: (item: T) => void;
}

/** A search box over a list, in which the arrows move and Enter picks. */
export function Finder<T>({ label, text, onText, filters, items, row, empty, onPick }: Props<T>): ReactNode {
  const [[wanted, setWanted], id] = [useState(0), useId()];
  const place = Math.min(wanted, items.length - 1);
  const press = (event: KeyboardEvent): void => {
    const [next, item] = [place + ({ ArrowUp: -1, ArrowDown: 1 }[event.key] ?? NaN), items[place]];
    if (event.key === 'Enter' && item !== undefined) onPick(item);
    else if (next >= 0 && next < items.length) setWanted(next);
    else return;
    event.preventDefault();
    document.getElementById(`${id}-${next}`)?.scrollIntoView({ block: 'nearest' });
  };
  return (
    <div className="finder">
      <div className="query">
        <Search />
        <input
          data-focus
          role="combobox"
          aria-expanded
          aria-controls={id}
          aria-activedescendant={`${id}-${place}`}
          aria-label={label}
          placeholder={label}
          spellCheck={false}
          value={text}
          onKeyDown={press}
          onChange={(event) => {
            setWanted(0);
            onText(event.target.value);
          }}
        />
        {filters}
      </div>
      <div role="listbox" id={id} aria-label="Results">
        {items.map((item, at) => (
          <div
            key={at}
            id={`${id}-${at}`}
            role="option"
            aria-selected={at === place}
            onMouseMove={() => setWanted(at)}
            onClick={() => onPick(item)}
          >
            {row(item)}
          </div>
        ))}
        {!items.length && empty}
      </div>
    </div>
  );
}
