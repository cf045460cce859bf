import { Check, X } from "lucide-react";
import { useState } from "react";
import type { Disposition, Schemas } from "../../api/types";
import { moment } from "../../logic/format";
import { DecisionBadge } from "../ui/Badge";
import { Button } from "../ui/Button";
import type { Action } from "../ui/Dialog";
import { TextField } from "../ui/Fields";
import { Problem } from "../ui/States";

export const DispositionText = ({ of }: { of: Disposition | null | undefined }) =>
  of ? (
    <div>
      <DecisionBadge of={of.decision} /> {of.note}
      <div className="note">
        {of.actor}, {moment(of.created_at)}
      </div>
    </div>
  ) : (
    <span className="muted">Open</span>
  );

interface Props {
  action: Action & { mutate: (ruling: Schemas["Ruling"], options: { onSuccess: () => void }) => void };
  onDone?: () => void;
}

export function DispositionForm({ action, onDone }: Props) {
  const [note, setNote] = useState("");
  const onSuccess = () => {
    setNote("");
    onDone?.();
  };
  const button = (decision: Disposition["decision"]) => ({
    needs: "submit" as const,
    disabled: action.isPending,
    onClick: () => action.mutate({ decision, note: note.trim() || undefined }, { onSuccess }),
  });
  return (
    <div className="stack tight">
      <div className="row bottom">
        <TextField label="Note" className="grow" placeholder="Optional" value={note} onChange={setNote} />
        <Button icon={Check} {...button("accepted")}>
          Accept
        </Button>
        <Button icon={X} look="danger" {...button("rejected")}>
          Reject
        </Button>
      </div>
      <p className="note">Accept to let the part pass despite this, or reject the part.</p>
      <Problem error={action.error} />
    </div>
  );
}
