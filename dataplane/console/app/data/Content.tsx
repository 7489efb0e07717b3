import { Download } from 'lucide-react';
import { useEffect, useMemo, useState, type ReactNode } from 'react';
import { PREFIX } from '../api/client';
import { useOnce } from '../api/queries';
import { Tabs } from '../parts/controls';
import { size } from '../parts/format';
import { Empty, Loaded } from '../parts/states';
import { hexOf, imageType, indentedJson, isText, MOST_HEX_BYTES, readHead, textOf, type Head } from './bytes';

const VIEWS = ['Text', 'JSON', 'Hex', 'Image'] as const;

/** As any download does, showing it records a DOWNLOAD event. */
export function Content({ path }: { path: string }): ReactNode {
  return (
    <Loaded query={useOnce([path], (signal) => readHead(path, signal))}>
      {(head) => <Viewer key={path} path={path} head={head} />}
    </Loaded>
  );
}

function Viewer({ path, head: { bytes, total } }: { path: string; head: Head }): ReactNode {
  const [text, json] = useMemo(() => [textOf(bytes.subarray(0, 512 << 10)), indentedJson(textOf(bytes))], [bytes]);
  const image = bytes.length === total ? imageType(bytes) : undefined;
  const [view, setView] = useState<(typeof VIEWS)[number]>(
    image ? 'Image' : json ? 'JSON' : isText(bytes) ? 'Text' : 'Hex',
  );
  const shown = Math.min(bytes.length, view === 'Hex' ? MOST_HEX_BYTES : view === 'Text' ? 512 << 10 : Infinity);
  const body = (): ReactNode => {
    if (!total) return <Empty title="It has no content" />;
    if (view === 'Image')
      return image ? (
        <Picture bytes={bytes} type={image} />
      ) : (
        <Empty title="It is no PNG, JPEG, GIF, WebP or AVIF of up to 20 MB" />
      );
    if (view === 'JSON')
      return json ? (
        <Json text={json} />
      ) : (
        <Empty title={shown < total ? 'It is too large to be shown as JSON' : 'It is not JSON'} />
      );
    return (
      <pre tabIndex={0} className={view === 'Hex' ? 'hex' : ''}>
        {view === 'Hex' ? hexOf(bytes) : text}
      </pre>
    );
  };
  return (
    <div className="content">
      <div className="row">
        <Tabs small tabs={VIEWS} current={view} onChange={setView} />
        <span className="muted grow">{shown < total ? `The first ${size(shown)} of ${size(total)}` : size(total)}</span>
        <a className="button" href={PREFIX + path} download>
          <Download />
          Download
        </a>
      </div>
      <div className="viewer" role="region" aria-label="Content">
        {body()}
      </div>
    </div>
  );
}

function Json({ text }: { text: string }): ReactNode {
  const parts = text.length > 100_000 ? [text] : text.split(/("(?:\\.|[^"\\])*":?)/);
  return (
    <pre tabIndex={0}>
      {parts.map((part, at) =>
        at % 2 ? (
          <span key={at} className={part.endsWith(':') ? 'key' : 'good'}>
            {part}
          </span>
        ) : (
          part
        ),
      )}
    </pre>
  );
}

function Picture({ bytes, type }: { bytes: Head['bytes']; type: string }): ReactNode {
  const [source, setSource] = useState<string>();
  useEffect(() => {
    const address = URL.createObjectURL(new Blob([bytes], { type }));
    setSource(address);
    return () => URL.revokeObjectURL(address);
  }, [bytes, type]);
  return <img src={source} alt="The content as an image" />;
}
