import { type ReactNode, useState } from "react";
import type { Dataset, Frame, Label, Schemas } from "../../api/types";
import { urlOf } from "../../api/urls";
import { count, fixed, placeOf, quantity } from "../../logic/format";
import { frameAt, useFramePixels, useRelabel } from "../../state/frames";
import { useProcessSettings } from "../../state/processes";
import { FrameView } from "../charts/FrameView";
import { Badge, OutcomeBadge } from "../ui/Badge";
import { Button } from "../ui/Button";
import type { Action } from "../ui/Dialog";
import { Download } from "../ui/Download";
import { NumberField, numberOf, SelectField } from "../ui/Fields";
import { Facts } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Loaded, Problem } from "../ui/States";
import { To } from "../ui/To";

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

interface LabelFormProps {
  /** What the field is called, and what it says for no label. */
  names: [field: string, none: string];
  label: Label | null | undefined;
  poreSize?: number | null;
  action: Action & { mutate: (change: { label: Label | null; pore_size_mm?: number }) => void };
}

export function LabelForm({ names: [field, none], label: stored, poreSize, action }: LabelFormProps) {
  const [label, setLabel] = useState<Label | "">(stored ?? "");
  const storedSize = poreSize == null ? "" : String(Number(poreSize.toPrecision(4)));
  const [size, setSize] = useState(storedSize);
  return (
    <form
      className="stack tight"
      onSubmit={(event) => {
        event.preventDefault();
        // An untouched size is left out, which keeps all its digits.
        action.mutate({
          label: label || null,
          pore_size_mm: label === "bad" && size !== storedSize ? numberOf(size) : undefined,
        });
      }}
    >
      <div className="row bottom whole">
        <SelectField
          label={field}
          className="grow"
          value={label}
          onChange={setLabel}
          options={[
            ["", none],
            ["good", "Good"],
            ["bad", "Bad (porous)"],
          ]}
        />
        {label === "bad" && (
          <NumberField label="Pore size (mm)" className="grow" min={0} value={size} onChange={setSize} />
        )}
        <Button
          type="submit"
          needs="submit"
          disabled={action.isPending}
          look={label !== (stored ?? "") || size !== storedSize ? "primary" : undefined}
        >
          Save
        </Button>
      </div>
      <Problem error={action.error} />
    </form>
  );
}

function Relabel({ dataset, frame }: { dataset: Dataset; frame: Frame }) {
  const action = useRelabel(dataset, frame.id);
  return (
    <LabelForm
      names={["Label", "Unlabelled"]}
      label={frame.label}
      poreSize={frame.pore_size_mm}
      action={action}
    />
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
