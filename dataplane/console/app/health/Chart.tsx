import { useState, type PointerEvent, type ReactNode } from 'react';
import { clock } from '../parts/format';

export interface Series {
  name: string;
  /** One for each time. Where nothing was measured, the line has a gap. */
  values: (number | undefined)[];
}

interface Props {
  title: string;
  times: number[];
  series: Series[];
  format: (value: number) => string;
  isBytes?: boolean;
  /** What it says while there is nothing to draw. */
  idle?: string;
}

/** The least of 1, 2, 4, 6, 8 or 10 times a power of ten that is no less. */
function ceiling(value: number, isBytes?: boolean): number {
  if (isBytes && value > 1000) return 1024 * ceiling(value / 1024, isBytes);
  const power = 10 ** Math.floor(Math.log10(value || 2));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= (value || 2)) ?? 10);
}

export function Chart({ title, times, series, format, isBytes, idle = 'Measuring…' }: Props): ReactNode {
  const [pointed, setPointed] = useState<number>();
  const all = series.flatMap((it) => it.values).filter((value) => value !== undefined);
  const [top, first = 0, last = 1] = [ceiling(Math.max(0, ...all), isBytes), times[0], times.at(-1)];
  const across = (at: number): number => (((times[at] ?? first) - first) / (last - first || 1)) * 100;
  const line = ({ values }: Series): string =>
    values
      .map((value, at) =>
        value === undefined
          ? ''
          : `${values[at - 1] === undefined ? 'M' : 'L'}${across(at)},${100 - (value / top) * 100}h0`,
      )
      .join('');
  const point = (event: PointerEvent): void => {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    const gaps = times.map((_, at) => Math.abs(across(at) - ((event.clientX - left) / width) * 100));
    setPointed(gaps.indexOf(Math.min(...gaps)));
  };
  const reading = ({ values }: Series): string => {
    const value = pointed === undefined ? values.findLast((it) => it !== undefined) : values[pointed];
    return value === undefined ? '–' : format(value);
  };
  const only = series.length === 1 && series[0]?.values.every((value) => value !== undefined) ? series[0] : undefined;
  return (
    <figure className="panel chart" aria-label={title}>
      <figcaption>
        <h3>{title}</h3>
        {series.map((it, place) => (
          <span key={it.name} className={`series-${place % 6}`}>
            {series.length > 1 && (
              <>
                <i />
                {it.name}
              </>
            )}
            <b>{reading(it)}</b>
          </span>
        ))}
      </figcaption>
      {times.length < 2 || !all.length ? (
        <p className="idle muted">{idle}</p>
      ) : (
        <div className="plot">
          <div className="scale">
            {[top, top / 2, 0].map((value) => (
              <span key={value}>{format(value)}</span>
            ))}
          </div>
          <svg
            viewBox="0 0 100 100"
            preserveAspectRatio="none"
            aria-hidden
            onPointerMove={point}
            onPointerLeave={() => setPointed(undefined)}
          >
            <path className="rule" d="M0,0H100M0,50H100M0,100H100" />
            {only && <path className="area series-0" d={`${line(only)}V100H0Z`} />}
            {series.map((it, place) => (
              <path key={it.name} className={`trace series-${place % 6}`} d={line(it)} />
            ))}
            {pointed !== undefined && <path className="rule cursor" d={`M${across(pointed)},0V100`} />}
          </svg>
          <div className="span">
            <span>{clock(first)}</span>
            {pointed !== undefined && <b>{clock(times[pointed] ?? last)}</b>}
            <span>{clock(last)}</span>
          </div>
        </div>
      )}
    </figure>
  );
}
