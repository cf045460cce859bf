import { type ReactNode, useState } from "react";
import type { Dataset, Frame, Schemas } from "../../api/types";
import { urlOf } from "../../api/urls";
import { count, fixed, placeOf, quantity } from "../../logic/format";
import { draftOf, labelChange, type LabelDraft } from "../../logic/labels";
import { frameAt, useFramePixels, useRelabel } from "../../state/frames";
import { useProcessSettings } from "../../state/processes";
import { FrameView } from "../charts/FrameView";
import { Badge, OutcomeBadge } from "../ui/Badge";
import { Download } from "../ui/Download";
import { Facts } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Loaded, Problem } from "../ui/States";
import { To } from "../ui/To";
import { LabelForm } from "./LabelForm";

export const poolFacts = (pool: Schemas["MeltPool"] | null | undefined): [string, ReactNode][] => [
  ["Peak", quantity(pool?.peak_c, "°C")],
  [
    "Melt pool",
    pool &&
      (pool.area_px
        ? `${fixed(pool.length_px, 1)} × ${fixed(pool.width_px, 1)} px, area ${count(pool.area_px)} px²`
        : "Nothing is molten"),
  ],
];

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
        needs={frame.verdict_id ? "review" : "label"}
        canSave={!!change && !relabel.isPending}
        onSave={() => change && relabel.mutate(change, { onSuccess: () => setEdits(undefined) })}
      />
      <Problem error={relabel.error} />
    </div>
  );
}

export function FramePanel({ dataset, frame }: { dataset: Dataset; frame: Frame }) {
  const pixels = useFramePixels(dataset, frame);
  const isotherm = useProcessSettings(dataset.process)?.melting_isotherm_c;
  const file = urlOf("get", "/api/v1/datasets/{dataset}/frames/{frame}/file", frameAt(dataset, frame.id));
  return (
    <Card
      title={frame.name}
      badges={frame.label ? <OutcomeBadge of={frame.label} /> : <Badge>Unlabelled</Badge>}
      actions={<Download href={file} name={frame.name} label="Download the frame's file" />}
    >
      <div aria-busy={pixels.isPlaceholderData}>
        <Loaded query={pixels} height={400}>
          {(pixels) => <FrameView pixels={pixels} isotherm={isotherm} />}
        </Loaded>
      </div>
      <Facts
        facts={[
          ["Place", placeOf(frame)],
          ["Time", quantity(frame.time_s, "s")],
          ...poolFacts(frame.melt_pool),
          ["Simulated peak", quantity(frame.simulated_pool?.peak_c, "°C")],
          ["Origin", frame.verdict_id && <To path={["monitor", "verdicts", frame.verdict_id]}>A verdict</To>],
        ]}
      />
      <Relabel key={frame.id} dataset={dataset} frame={frame} />
    </Card>
  );
}
