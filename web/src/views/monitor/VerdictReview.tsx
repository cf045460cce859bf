import { useEffect, useState } from "react";
import { hasCode } from "../../api/error";
import type { Ruling, Verdict } from "../../api/types";
import { draftOf, hasInvalidSize, labelChange, type LabelDraft } from "../../logic/labels";
import { useReviewVerdict } from "../../state/review";
import { LabelForm } from "../datasets/LabelForm";
import { GuardedButton } from "../ui/GuardedButton";
import { ErrorNotice, Notice } from "../ui/States";
import { DispositionForm } from "./Disposition";
import { History } from "./History";

interface Props {
  verdict: Verdict;
  /** Called once the user has given a disposition. */
  onDecided?: () => void;
  /** Told whether a CT result has been entered and not saved. */
  onUnsaved?: (isUnsaved: boolean) => void;
}

/**
 * A verdict's CT result, disposition and history. If somebody else changes the verdict, the user must
 * acknowledge that before saving a change.
 */
export function VerdictReview({ verdict, onDecided, onUnsaved }: Props) {
  const [seen, setSeen] = useState(verdict);
  const [edits, setEdits] = useState<LabelDraft>();
  const adopt = (current: Verdict) => {
    setSeen(current);
    setEdits(undefined);
  };
  const review = useReviewVerdict(seen, adopt);

  const draft = edits ?? draftOf(verdict.ct_result ?? {});
  const ctResult = labelChange(verdict.ct_result ?? {}, draft);
  const hasChanged = verdict.revision > seen.revision && !review.isPending;
  const isBlocked = hasChanged || review.isPending || hasInvalidSize(draft);
  const isFlagged = verdict.label !== "good" && !verdict.trial;
  const canBeDecided =
    isFlagged || !!verdict.disposition || verdict.ct_label === "bad" || draft.label === "bad";

  const isUnsaved = ctResult !== undefined;
  useEffect(() => {
    onUnsaved?.(isUnsaved);
    return () => onUnsaved?.(false);
  }, [isUnsaved, onUnsaved]);

  const decide = (ruling: Ruling, onRecorded: () => void) => {
    const onSuccess = (current: Verdict) => {
      adopt(current);
      onRecorded();
      onDecided?.();
    };
    review.mutate({ ctResult, ruling }, { onSuccess });
  };
  const acknowledge = () => {
    review.reset();
    setSeen(verdict);
  };
  const wasRefused = hasChanged && hasCode(review.error, "stale");

  return (
    <div className="stack">
      <LabelForm
        title="CT result"
        noLabel="Not scanned"
        draft={draft}
        onChange={setEdits}
        permission="review"
        canSave={!!ctResult && !isBlocked}
        onSave={() => review.mutate({ ctResult })}
      />
      {canBeDecided && <DispositionForm disabled={isBlocked} onDecide={decide} />}
      {!wasRefused && <ErrorNotice error={review.error} />}
      {hasChanged && (
        <Notice tone="warn">
          <div className="row">
            <span className="grow wordy">
              <strong>This verdict has changed since you opened it.</strong>{" "}
              {wasRefused && "Your change was not recorded. "}Read its history before you decide.
            </span>
            <GuardedButton onClick={acknowledge}>I have read it</GuardedButton>
          </div>
        </Notice>
      )}
      {(verdict.disposition || verdict.ct_result) && (
        <div className="stack tight">
          <h3>History</h3>
          <History finding={{ verdict: verdict.id }} />
        </div>
      )}
      {verdict.ct_label && verdict.blob && (
        <p className="note">The frame and its CT result are in a dataset, ready for the next training.</p>
      )}
    </div>
  );
}
