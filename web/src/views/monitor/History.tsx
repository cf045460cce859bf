import { useState } from "react";
import type { CtResult, Schemas } from "../../api/types";
import { formatTime } from "../../logic/format";
import { useHistory } from "../../state/review";
import { CtBadge } from "../ui/Badge";
import { Loaded } from "../ui/States";
import { DispositionText } from "./Disposition";

const CtResultText = ({ of }: { of: CtResult }) => (
  <div>
    <CtBadge of={of} />
    {of.created_at && (
      <div className="note">
        {of.actor}, {formatTime(of.created_at)}
      </div>
    )}
  </div>
);

/** A finding's dispositions and CT results, the oldest first. */
export const History = ({ finding }: { finding: Schemas["Finding"] }) => (
  <Loaded query={useHistory(finding)} height={40}>
    {(entries) => (
      <ol className="history" aria-label="History">
        {entries.map((entry, index) => (
          <li key={index}>
            {"decision" in entry ? <DispositionText of={entry} /> : <CtResultText of={entry} />}
          </li>
        ))}
      </ol>
    )}
  </Loaded>
);

/** For a row of a long table: the history is loaded only when it is opened. */
export function FoldedHistory({ finding }: { finding: Schemas["Finding"] }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="note">History</summary>
      {isOpen && <History finding={finding} />}
    </details>
  );
}
