import { acceptCompletion, autocompletion } from '@codemirror/autocomplete';
import { history, historyKeymap, standardKeymap } from '@codemirror/commands';
import { Annotation, EditorState } from '@codemirror/state';
import { EditorView, keymap, placeholder, tooltips } from '@codemirror/view';
import { useContext, useEffect, useLayoutEffect, useRef, type ReactNode } from 'react';
import { flushSync } from 'react-dom';
import { colours, complete } from './language';
import { Result, TrialContext } from './trial';

interface Props {
  id: string;
  label: string;
  value: string;
  hint?: string;
  isReadOnly: boolean;
  onChange: (value: string) => void;
}

const FROM_PROPS = Annotation.define<true>();

const THEME = EditorView.theme({
  '&': { maxHeight: '320px' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { font: '12.5px/20px var(--mono)' },
  '.cm-content': { padding: '5px 0', caretColor: 'var(--text) !important' },
  '.cm-line': { padding: '0 10px' },
  '.cm-placeholder': { color: 'var(--faint)' },
  '.el-brace': { color: 'var(--accent-text)', fontWeight: '700' },
  '.el-attribute': { color: 'var(--accent-text)' },
  '.el-function': { color: 'var(--violet)' },
  '.el-string': { color: 'var(--good)' },
  '.el-literal, .el-parameter': { color: 'var(--warn)' },
  '.cm-tooltip.cm-tooltip-autocomplete': {
    background: 'var(--raised)',
    border: '1px solid var(--line)',
    borderRadius: '8px',
    boxShadow: 'var(--shadow)',
    padding: '4px',
  },
  '.cm-tooltip.cm-tooltip-autocomplete > ul': { font: '12.5px var(--mono)', maxHeight: '220px' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li': { padding: '5px 8px', borderRadius: '5px' },
  '.cm-tooltip.cm-tooltip-autocomplete ul li[aria-selected]': {
    background: 'var(--accent-soft)',
    color: 'var(--text)',
  },
  '.cm-completionDetail': { color: 'var(--muted)', fontStyle: 'normal' },
  '.cm-completionMatchedText': { textDecoration: 'none', fontWeight: '700' },
});

export function ExpressionEditor(props: Props): ReactNode {
  const { id, label, value, hint = '', isReadOnly } = props;
  const [host, view, trial] = [useRef<HTMLDivElement>(null), useRef<EditorView>(undefined), useContext(TrialContext)];
  const latest = useRef({ props, trial });
  useEffect(() => void (latest.current = { props, trial }));

  useEffect(() => {
    // In a shadow root CodeMirror adopts its style sheet. Elsewhere it would add a <style>, which the policy forbids.
    const root = host.current?.shadowRoot ?? host.current?.attachShadow({ mode: 'open', delegatesFocus: true });
    const extensions = [
      THEME,
      colours,
      history(),
      placeholder(hint),
      tooltips({ position: 'fixed' }),
      keymap.of([{ key: 'Tab', run: acceptCompletion }, ...standardKeymap, ...historyKeymap]),
      autocompletion({
        icons: false,
        override: [(context) => (latest.current.trial ? complete(context, latest.current.trial) : null)],
      }),
      // A carriage return in a value must come back as it was.
      EditorState.lineSeparator.of('\n'),
      EditorState.readOnly.of(isReadOnly),
      EditorView.lineWrapping,
      // Typing over coloured text, Chromium would try to keep the colour with an inline style.
      EditorView.domEventHandlers({
        beforeinput: ({ inputType, data }, editor) => {
          const replaces = inputType === 'insertText' && !editor.state.selection.main.empty && !isReadOnly;
          if (replaces) editor.dispatch(editor.state.replaceSelection(data ?? ''), { userEvent: 'input.type' });
          return replaces;
        },
      }),
      EditorView.contentAttributes.of({ 'aria-label': label }),
      EditorView.updateListener.of(({ docChanged, transactions, state }) => {
        if (docChanged && !transactions.some((it) => it.annotation(FROM_PROPS)))
          flushSync(() => latest.current.props.onChange(state.doc.toString()));
      }),
    ];
    const editor = (view.current = new EditorView({ root, parent: root, doc: latest.current.props.value, extensions }));
    return () => editor.destroy();
  }, [host, view, label, hint, isReadOnly]);

  useLayoutEffect(() => {
    const doc = view.current?.state.doc;
    if (doc && doc.toString() !== value)
      view.current?.dispatch({ changes: { from: 0, to: doc.length, insert: value }, annotations: FROM_PROPS.of(true) });
  }, [view, value]);

  return (
    <>
      <div id={id} className="expression" ref={host} />
      {!isReadOnly && /[$#]\{/.test(value) && <Result expression={value} />}
    </>
  );
}
