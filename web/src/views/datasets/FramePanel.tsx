import { Trash2 } from "lucide-react";
import { useState } from "react";
import type { Dataset, Frame } from "../../api/types";
import { urlOf } from "../../api/urls";
import { formatPosition, formatQuantity } from "../../logic/format";
import { draftOf, labelChange, type LabelDraft } from "../../logic/labels";
import { frameParams, useDeleteFrame, useFramePixels, useRelabel } from "../../state/frames";
import { useProcessSettings } from "../../state/processes";
import { FrameView } from "../charts/FrameView";
import { AppLink } from "../ui/AppLink";
import { Badge, VerdictBadge } from "../ui/Badge";
import { ConfirmButton } from "../ui/ConfirmButton";
import { Download } from "../ui/Download";
import { Card } from "../ui/Page";
import { ErrorNotice, Loaded } from "../ui/States";
import { Facts } from "../ui/Values";
import { LabelForm } from "./LabelForm";
import { poolFacts } from "./poolFacts";

function Relabel({ dataset, frame }: { dataset: Dataset; frame: Frame }) {
  const relabel = useRelabel(dataset, frame.id);
  const [edits, setEdits] = useState<LabelDraft>();
  const draft = edits ?? draftOf(frame);
  const change = labelChange(frame, draft);
  return (
    <div className="stack tight">
      <LabelForm
        title="Label"
        noLabel="Unlabelled"
        draft={draft}
        onChange={setEdits}
        // The label of a verdict's frame is that verdict's CT result.
        permission={frame.verdict_id ? "review" : "label"}
        canSave={!!change && !relabel.isPending}
        onSave={() => change && relabel.mutate(change, { onSuccess: () => setEdits(undefined) })}
      />
      <ErrorNotice error={relabel.error} />
    </div>
  );
}

interface Props {
  dataset: Dataset;
  frame: Frame;
  onDeleted: () => void;
}

function DeleteFrame({ dataset, frame, onDeleted }: Props) {
  const remove = useDeleteFrame(dataset, frame.id);
  return (
    <ConfirmButton
      label="Delete the frame"
      variant="quiet"
      icon={Trash2}
      permission="admin"
      title={`Delete ${frame.name}?`}
      submit="Delete"
      action={remove}
      onDone={onDeleted}
    >
      The frame and its label leave this dataset. Models that learned from it stay.
    </ConfirmButton>
  );
}

export function FramePanel({ dataset, frame, onDeleted }: Props) {
  const pixels = useFramePixels(dataset, frame);
  const isotherm = useProcessSettings(dataset.process)?.melting_isotherm_c;
  const file = urlOf("get", "/api/v1/datasets/{dataset}/frames/{frame}/file", frameParams(dataset, frame.id));
  return (
    <Card
      title={frame.name}
      badges={frame.label ? <VerdictBadge of={frame.label} /> : <Badge>Unlabelled</Badge>}
      actions={
        <>
          <Download href={file} name={frame.name} label="Download the frame's file" />
          <DeleteFrame key={frame.id} dataset={dataset} frame={frame} onDeleted={onDeleted} />
        </>
      }
    >
      <div aria-busy={pixels.isPlaceholderData}>
        <Loaded query={pixels} height={400}>
          {(pixels) => <FrameView pixels={pixels} isotherm={isotherm} />}
        </Loaded>
      </div>
      <Facts
        facts={[
          ["Place", formatPosition(frame)],
          ["Time", formatQuantity(frame.time_s, "s")],
          ...poolFacts(pixels.data?.melt_pool),
          ["Simulated peak", formatQuantity(frame.simulated_pool?.peak_c, "°C")],
          [
            "Origin",
            frame.verdict_id && <AppLink path={["monitor", "verdicts", frame.verdict_id]}>A verdict</AppLink>,
          ],
        ]}
      />
      {/* An edit is dropped when the stored label changes, or saving it would undo that change unseen. */}
      <Relabel key={[frame.id, frame.label, frame.pore_size_mm].join()} dataset={dataset} frame={frame} />
    </Card>
  );
}
