/** Showing a disposition, and asking for one. */
import { Check, X } from "lucide-react";
import { useState } from "react";
import type { Disposition, Ruling } from "../../api/types";
import { formatTime } from "../../logic/format";
import { DecisionBadge, OpenBadge } from "../ui/Badge";
import { TextField } from "../ui/Fields";
import { GuardedButton } from "../ui/GuardedButton";

export const DispositionText = ({ of }: { of: Disposition }) => (
  <div>
    <div className="remark" title={of.note ?? undefined}>
      <DecisionBadge of={of.decision} /> {of.note}
    </div>
    <div className="note">
      {of.actor}, {formatTime(of.created_at)}
    </div>
  </div>
);

/**
 * Shows whether a finding is open. A disposition from before CT found a pore must not seem to cover the pore.
 */
export function ReviewState({ isOpen, disposition }: { isOpen: boolean; disposition?: Disposition | null }) {
  if (!isOpen) return disposition && <DispositionText of={disposition} />;
  return (
    <div>
      <OpenBadge />
      {disposition && (
        <div className="note">
          {disposition.actor} {disposition.decision} it before the CT result
        </div>
      )}
    </div>
  );
}

interface Props {
  disabled: boolean;
  /** Calls `onSuccess` once the disposition is recorded. */
  onDecide: (ruling: Ruling, onSuccess: () => void) => void;
}

export function DispositionForm({ disabled, onDecide }: Props) {
  const [note, setNote] = useState("");
  const button = (decision: Ruling["decision"]) => ({
    permission: "review" as const,
    disabled,
    onClick: () => onDecide({ decision, note: note.trim() || undefined }, () => setNote("")),
  });
  return (
    <div className="stack tight">
      <div className="row bottom">
        <TextField label="Note" className="grow" placeholder="Optional" value={note} onChange={setNote} />
        <GuardedButton icon={Check} {...button("accepted")}>
          Accept
        </GuardedButton>
        <GuardedButton icon={X} variant="danger" {...button("rejected")}>
          Reject
        </GuardedButton>
      </div>
      <p className="note">Accept to let the part pass despite this, or reject the part.</p>
    </div>
  );
}
