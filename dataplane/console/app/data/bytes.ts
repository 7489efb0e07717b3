/** Reading the start of some content, and ways to show it. */

import { request } from '../api/client';

export interface Head {
  bytes: Uint8Array<ArrayBuffer>;
  total: number;
}

/** It hangs up once it has enough. */
export async function readHead(path: string, signal: AbortSignal): Promise<Head> {
  const reply = await request('GET', path, undefined, signal);
  const [total, reader] = [Number(reply.headers.get('Content-Length')), reply.body?.getReader()];
  let bytes = new Uint8Array(Math.min(total, MOST_TEXT_BYTES));
  for (let filled = 0; reader && filled < bytes.length;) {
    const { value } = await reader.read();
    if (!value) throw new Error('The content ended early.');
    if (!filled && total <= MOST_IMAGE_BYTES && imageType(value)) bytes = new Uint8Array(total);
    bytes.set(value.subarray(0, bytes.length - filled), filled);
    filled += value.length;
  }
  if (bytes.length < total) await reader?.cancel();
  return { bytes, total };
}

const MOST_TEXT_BYTES = 512 << 10;
const MOST_IMAGE_BYTES = 20 << 20;
export const MOST_HEX_BYTES = 64 << 10;

/** By its first bytes, and never by what an attribute claims. SVG is markup, so it is shown as text. */
export function imageType(bytes: Uint8Array): string | undefined {
  const start = String.fromCharCode(...bytes.subarray(0, 12));
  const marks = {
    png: /^\x89PNG/,
    jpeg: /^\xff\xd8\xff/,
    gif: /^GIF8[79]a/,
    webp: /^RIFF.{4}WEBP/s,
    avif: /^.{4}ftypavif/s,
  };
  const [name] = Object.entries(marks).find(([, mark]) => mark.test(start)) ?? [];
  return name && `image/${name}`;
}

export const textOf = (bytes: Uint8Array): string => new TextDecoder().decode(bytes);

export function isText(bytes: Uint8Array): boolean {
  const start = new TextDecoder().decode(bytes.subarray(0, 4096), { stream: true });
  return !start.includes('\0') && !start.includes('\ufffd');
}

export function hexOf(bytes: Uint8Array): string {
  const rows = Array.from({ length: Math.ceil(Math.min(bytes.length, MOST_HEX_BYTES) / 16) }, (_, row) => {
    const cells = [...bytes.subarray(row * 16, row * 16 + 16)];
    const digits = cells.map((byte, at) => byte.toString(16).padStart(2, '0') + (at === 7 ? ' ' : '')).join(' ');
    const letters = String.fromCharCode(...cells.map((byte) => (byte > 31 && byte < 127 ? byte : 46)));
    return `${(row * 16).toString(16).padStart(8, '0')}  ${digits.padEnd(48)}  ${letters}`;
  });
  return rows.join('\n');
}

function parses(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** One document, or one to a line. It moves only white space, so long numbers and repeated keys stay as they are. */
export function indentedJson(text: string): string | undefined {
  if (!/^\s*[{[]/.test(text) || !(parses(text) || text.trim().split('\n').every(parses))) return undefined;
  let depth = 0;
  const line = (step: number): string => `\n${'  '.repeat(Math.min(40, (depth += step)))}`;
  return text.trim().replace(/"(?:\\.|[^"\\])*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === '{' || token === '[') return token + line(1);
    if (token === '}' || token === ']') return line(-1) + token;
    if (token === ',') return token + line(0);
    if (token === ':') return ': ';
    return token.trim() || (depth ? '' : '\n');
  });
}
