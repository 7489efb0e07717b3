/** Expression Language for CodeMirror: colours and completion. */

import {
  snippetCompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
} from '@codemirror/autocomplete';
import { Decoration, EditorView } from '@codemirror/view';
import type { Signature, Vocabulary } from './trial';

interface Token {
  from: number;
  to: number;
  kind: 'brace' | 'parameter' | 'string' | 'function' | 'literal' | 'attribute';
}

const OUTSIDE = /\$\$|##|\$\{|#\{[^}]*\}?/g;
const INSIDE = /\$\{|\}|#\{[^}]*\}?|'(?:\\.|[^'\\])*'?|"(?:\\.|[^"\\])*"?|[\w.-]+/g;

/** It also gives how many expressions are open at the end. */
function scan(text: string): { tokens: Token[]; depth: number } {
  const tokens: Token[] = [];
  for (let [depth, to] = [0, 0]; ;) {
    const pattern = depth ? INSIDE : OUTSIDE;
    pattern.lastIndex = to;
    const match = pattern.exec(text);
    if (!match) return { tokens, depth };
    const [word] = match;
    to = pattern.lastIndex;
    depth += Number(word === '${') - Number(word === '}');
    if (word !== '$$' && word !== '##') tokens.push({ from: match.index, to, kind: kindOf(word, text[to]) });
  }
}

function kindOf(word: string, next?: string): Token['kind'] {
  if (word === '${' || word === '}') return 'brace';
  if (word.startsWith('#')) return 'parameter';
  if (/^['"]/.test(word)) return 'string';
  if (next === '(') return 'function';
  return /^(-?[\d.]+|true|false)$/.test(word) ? 'literal' : 'attribute';
}

export const colours = EditorView.decorations.compute(['doc'], ({ doc }) =>
  Decoration.set(
    scan(doc.toString()).tokens.map(({ from, to, kind }) => Decoration.mark({ class: `el-${kind}` }).range(from, to)),
  ),
);

export function complete(
  context: CompletionContext,
  { functions, attributes, parameters }: Vocabulary,
): CompletionResult | null {
  const parameter = context.matchBefore(/#\{[\w .-]*/);
  if (parameter)
    return { from: parameter.from + 2, options: parameters.map((label) => ({ label, detail: 'parameter' })) };
  const { tokens, depth } = scan(context.state.sliceDoc(0, context.pos));
  const [last, lead] = [tokens.at(-1), context.matchBefore(/(:|\$\{)\s*[\w.-]*/)];
  if (!depth || !lead || (last?.kind === 'string' && last.to === context.pos)) return null;
  const hasSubject = lead.text.startsWith(':');
  const options = functions.filter((it) => it.hasSubject === hasSubject).map(call);
  const names = Object.entries({ filename: '', path: '', uuid: '', fileSize: '', ...attributes }).map(
    ([label, value]) => ({
      label,
      apply: /^[A-Za-z_][\w.]*$/.test(label) ? label : `'${label.replace(/['\\]/g, '\\$&')}'`,
      detail: value.slice(0, 40),
      boost: 1,
    }),
  );
  return {
    from: context.matchBefore(/[\w.-]*/)?.from ?? context.pos,
    options: hasSubject ? options : [...names, ...options],
    validFor: /^[\w.-]*$/,
  };
}

function call({ name, arguments: inputs, result }: Signature): Completion {
  const needed = inputs.filter((it) => /^\w+$/.test(it)).map((it) => (it === 'text' ? "'${}'" : '${}'));
  return snippetCompletion(`${name}(${needed.join(', ')})`, {
    label: name,
    detail: `(${inputs.join(', ')})${result ? ` → ${result}` : ''}`,
  });
}
