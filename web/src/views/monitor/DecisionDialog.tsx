/** One disposition for several verdicts, or for the members of emission findings. */
import { hasCode } from "../../api/error";
import { count, plural } from "../../logic/format";
import { type Reviewable, subjectsOf, subjectsToDecide } from "../../logic/review";
import { useChangesSince, useDispose } from "../../state/review";
import { Dialog } from "../ui/Dialog";
import { GuardedButton } from "../ui/GuardedButton";
import { Loaded, Notice, Problem } from "../ui/States";
import { Table } from "../ui/Table";
import { DispositionForm, ReviewState } from "./Disposition";
import { FoldedHistory, History } from "./History";

/** Each history is a request of its own. */
const MOST_HISTORIES = 5;

function Changes({ items }: { items: Reviewable[] }) {
  return (
    <Loaded query={useChangesSince(items)}>
      {(changed) => (
        <>
          {changed.slice(0, MOST_HISTORIES).map(({ id, place, finding }) => (
            <div key={id} className="stack tight">
              <h3>{place}</h3>
              <History finding={finding} />
            </div>
          ))}
          {changed.length > MOST_HISTORIES && (
            <p className="note">{count(changed.length - MOST_HISTORIES)} more have changed.</p>
          )}
        </>
      )}
    </Loaded>
  );
}

interface Props {
  /** As the user saw them. They must not follow their list while the dialog is open. */
  items: Reviewable[];
  onCancel: () => void;
  /** Called once `items` are out of date: they were decided, or were found to have changed. */
  onDone: () => void;
}

export function DecisionDialog({ items, onCancel, onDone }: Props) {
  const members = items.flatMap(subjectsOf);
  const toDecide = items.flatMap(subjectsToDecide);
  const dispose = useDispose(toDecide);
  const title = `Decide ${plural(items.length, "finding")}`;

  if (hasCode(dispose.error, "stale")) {
    return (
      <Dialog title={title} wide onClose={onDone}>
        <Notice tone="warn">
          <strong>Nothing was decided.</strong> What follows has changed since you saw it. Read its history,
          and then decide again.
        </Notice>
        <Changes items={items} />
        <div>
          <GuardedButton onClick={onDone}>I have read it</GuardedButton>
        </div>
      </Dialog>
    );
  }
  return (
    <Dialog title={title} wide onClose={onCancel}>
      <div className="framed">
        <Table
          label="What is decided"
          short
          rows={members}
          rowKey={({ id }) => id}
          columns={[
            {
              title: "Place and finding",
              kind: "prose",
              cell: ({ place, description }) => (
                <>
                  {place}
                  <div className="note">{description}</div>
                </>
              ),
            },
            {
              title: "Disposition",
              kind: "prose",
              cell: ({ isOpen, disposition, finding }) => (
                <>
                  <ReviewState isOpen={isOpen} disposition={disposition} />
                  {disposition && <FoldedHistory finding={finding} />}
                </>
              ),
            },
          ]}
        />
      </div>
      {toDecide.length < members.length && (
        <Notice tone="info">
          This decides {count(toDecide.length)} of these {count(members.length)}. Where a finding has open
          members, its other members keep their dispositions.
        </Notice>
      )}
      <DispositionForm
        disabled={dispose.isPending}
        onDecide={(ruling) => dispose.mutate(ruling, { onSuccess: onDone })}
      />
      <Problem error={dispose.error} />
    </Dialog>
  );
}
