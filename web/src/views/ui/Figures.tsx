/** Small ways to show values. */
import { Check, Copy } from "lucide-react";
import { Fragment, type ReactNode, useRef, useState } from "react";
import { ABSENT, moment, shortHash } from "../../logic/format";
import type { Tone } from "./Badge";
import { Button } from "./Button";

export const Tiles = ({ children }: { children: ReactNode }) => <dl className="tiles">{children}</dl>;

export const Tile = ({
  title,
  note,
  tone,
  children,
}: {
  title: string;
  note?: ReactNode;
  tone?: Tone | false;
  children: ReactNode;
}) => (
  <div className={tone || undefined}>
    <dt>{title}</dt>
    <dd className="figure">{children}</dd>
    {note && <dd className="note">{note}</dd>}
  </div>
);

/** Facts without a value are left out. */
export const Facts = ({ facts }: { facts: [string, ReactNode][] }) => (
  <dl className="facts">
    {facts
      .filter(([, value]) => value != null && value !== false && value !== ABSENT)
      .map(([title, value]) => (
        <Fragment key={title}>
          <dt>{title}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
  </dl>
);

export const Time = ({ at }: { at: string | null | undefined }) =>
  at ? (
    <time dateTime={at} title={at}>
      {moment(at)}
    </time>
  ) : (
    ABSENT
  );

export const Hash = ({ of }: { of: string | null | undefined }) =>
  of ? <code title={of}>{shortHash(of)}</code> : ABSENT;

/** Text to copy. A file's lines scroll rather than wrap, since they may be a table's. */
export function Snippet({ isFile, children }: { isFile?: boolean; children: string }) {
  const [copied, setCopied] = useState<string>();
  const text = useRef<HTMLPreElement>(null);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(children);
      setCopied(children);
    } catch {
      // A page served over plain HTTP has no clipboard, but the user can copy a selection.
      getSelection()?.selectAllChildren(text.current!);
    }
  };
  const isCopied = copied === children;
  return (
    <div className="snippet">
      <pre ref={text} {...(isFile && { className: "file", tabIndex: 0 })}>
        {children}
      </pre>
      <Button
        look="quiet"
        icon={isCopied ? Check : Copy}
        label={isCopied ? "Copied" : "Copy"}
        onClick={() => void copy()}
      />
    </div>
  );
}
