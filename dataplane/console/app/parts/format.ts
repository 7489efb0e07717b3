const whole = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const three = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export const count = (value: number): string => whole.format(value);

export const compact = (value: number): string => short.format(value < 10 ? Math.round(value * 10) / 10 : value);

export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

export function size(bytes: number): string {
  const power = Math.min(4, Math.max(0, Math.floor(Math.log2(bytes) / 10)));
  return `${three.format(power ? bytes / 1024 ** power : Math.round(bytes))} ${['B', 'KB', 'MB', 'GB', 'TB'][power]}`;
}

export function duration(ms: number): string {
  const units = [
    ['d', 86_400_000],
    ['h', 3_600_000],
    ['min', 60_000],
    ['s', 1000],
    ['ms', 1],
  ] as const;
  const [unit, length] = units.find((it) => ms >= it[1]) ?? (ms ? ['µs', 0.001] : ['ms', 1]);
  return `${three.format(ms / length)} ${unit}`;
}

export const clock = (time: number | string): string => new Date(time).toLocaleTimeString('en-GB');

/** In the browser's zone. */
export function moment(time: number | string): string {
  const date = new Date(time);
  return `${date.toLocaleDateString('sv')} ${clock(time)}.${String(date.getMilliseconds()).padStart(3, '0')}`;
}

export const shortType = (type = ''): string => type.slice(type.lastIndexOf('.') + 1);

/** `UP_TO_DATE` as `Up to date`. */
export const sentence = (word: string): string =>
  word.charAt(0).toUpperCase() + word.slice(1).toLowerCase().replaceAll('_', ' ');
