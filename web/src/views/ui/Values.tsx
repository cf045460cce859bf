/** Small components that show values: tiles, description lists, times and hashes. */
import { Fragment, type ReactNode } from "react";
import { ABSENT, formatTime, shortHash } from "../../logic/format";
import type { Tone } from "./Badge";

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

export type Fact = [title: string, value: ReactNode];

/** A description list. Facts without a value are left out. */
export function Facts({ facts }: { facts: Fact[] }) {
  const known = facts.filter(([, value]) => value != null && value !== false && value !== ABSENT);
  return (
    <dl className="facts">
      {known.map(([title, value]) => (
        <Fragment key={title}>
          <dt>{title}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

export const Time = ({ at }: { at: string | null | undefined }) =>
  at ? (
    <time dateTime={at} title={at}>
      {formatTime(at)}
    </time>
  ) : (
    ABSENT
  );

export const Hash = ({ of }: { of: string | null | undefined }) =>
  of ? <code title={of}>{shortHash(of)}</code> : ABSENT;
