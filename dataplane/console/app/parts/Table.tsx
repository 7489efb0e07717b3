import { useState, type ReactNode } from 'react';
import { count } from './format';

export interface Column<T> {
  title: string;
  cell: (row: T) => ReactNode;
  /** `actions` is a last column of buttons, whose title is not shown. */
  style?: 'number' | 'mono' | 'actions' | 'tight';
}

interface Props<T> {
  rows: T[];
  columns: Column<T>[];
  empty: ReactNode;
  onOpen?: (row: T) => void;
  isCurrent?: (row: T) => boolean;
}

const PAGE_ROWS = 200;

export function Table<T>({ rows, columns, empty, onOpen, isCurrent }: Props<T>): ReactNode {
  const [shown, setShown] = useState(PAGE_ROWS);
  if (!rows.length) return <div className="table">{empty}</div>;
  return (
    <div className="table">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, style }) => (
              <th key={title} className={style} aria-label={title}>
                {style !== 'actions' && title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((row, place) => (
            <tr
              key={place}
              tabIndex={onOpen && 0}
              aria-current={isCurrent?.(row)}
              onClick={() => onOpen?.(row)}
              onKeyDown={(event) => {
                if (event.target !== event.currentTarget) return;
                const { previousElementSibling: above, nextElementSibling: below } = event.currentTarget;
                if (event.key === 'Enter') onOpen?.(row);
                else if (event.key === 'ArrowUp' || event.key === 'ArrowDown')
                  ((event.key === 'ArrowUp' ? above : below) as HTMLElement | null)?.focus();
                else return;
                event.preventDefault();
              }}
            >
              {columns.map(({ title, style, cell }) => (
                <td key={title} className={style}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > shown && (
        <button type="button" className="more" onClick={() => setShown(shown + PAGE_ROWS)}>
          Show more of {count(rows.length)}
        </button>
      )}
    </div>
  );
}
