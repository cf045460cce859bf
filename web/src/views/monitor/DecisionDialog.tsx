/** One disposition for several verdicts, or for the members of emission findings. */
import { hasCode } from "../../api/error";
import { formatCount, plural } from "../../logic/format";
import { type Reviewable, subjectsOf, subjectsToDecide } from "../../logic/review";
import { useChangesSince, useRecordDisposition } from "../../state/review";
import { Dialog } from "../ui/Dialog";
import { GuardedButton } from "../ui/GuardedButton";
import { ErrorNotice, Loaded, Notice } from "../ui/States";
import { Table } from "../ui/Table";
import { DispositionForm, ReviewState } from "./Disposition";
import { FoldedHistory, History } from "./History";

/** Each history is a request of its own. */
const MAX_HISTORIES = 5;

function Changes({ items }: { items: Reviewable[] }) {
  return (
    <Loaded query={useChangesSince(items)}>
      {(changed) => (
        <>
          {changed.slice(0, MAX_HISTORIES).map(({ id, place, finding }) => (
            <div key={id} className="stack tight">
              <h3>{place}</h3>
              <History finding={finding} />
            </div>
          ))}
          {changed.length > MAX_HISTORIES && (
            <p className="note">Also changed: {plural(changed.length - MAX_HISTORIES, "other finding")}.</p>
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
  const record = useRecordDisposition(toDecide);
  const title = `Decide ${plural(items.length, "finding")}`;

  if (hasCode(record.error, "stale")) {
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
          This decides {formatCount(toDecide.length)} of these {formatCount(members.length)}. Where a finding
          has open members, its other members keep their dispositions.
        </Notice>
      )}
      <DispositionForm
        disabled={record.isPending}
        onDecide={(ruling) => record.mutate(ruling, { onSuccess: onDone })}
      />
      <ErrorNotice error={record.error} />
    </Dialog>
  );
}
