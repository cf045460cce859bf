/** The sections of a quality report. Hashes are written in full, since paper has no tooltips. */
import { useMemo } from "react";
import type { PartResult, Verdict } from "../../api/types";
import { ABSENT, fixed, plural } from "../../logic/format";
import { rangeOf, span } from "../../logic/scale";
import { layOut } from "../../logic/wall";
import { usePalette } from "../../state/theme";
import { useGo } from "../../state/view";
import { CellMap } from "../charts/CellMap";
import { Legend } from "../charts/Legend";
import { placeOf } from "../datasets/FramePanel";
import { OutcomeBadge } from "../ui/Badge";
import { Facts } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Table } from "../ui/Table";
import { To } from "../ui/To";
import { DispositionText } from "./Disposition";

const SEVERITY = { good: 0, undecidable: 1, bad: 2 };

export function VerdictMap({ verdicts }: { verdicts: Verdict[] }) {
  const [palette, go] = [usePalette(), useGo()];
  const wall = useMemo(() => layOut(verdicts), [verdicts]);
  // Where frames share a place, the worst is drawn on top.
  const cells = wall.cells.toSorted((a, b) => SEVERITY[a.item.label] - SEVERITY[b.item.label]);
  const pores = cells.filter(({ item }) => item.ct_label === "bad");
  return (
    <Card title="Map of the verdicts">
      <CellMap
        {...wall}
        cells={cells}
        label="Verdicts by position and layer"
        shape="tiles"
        height={Math.min(380, 80 + 24 * (1 + span(rangeOf(cells.map(({ y }) => y)))))}
        colour={({ item }) => palette[item.label]}
        rings={pores}
        tip={({ item }) => `${placeOf(item) ?? "Frame"}: ${item.label}`}
        onSelect={({ item }) => go(["monitor", "verdicts", item.id])}
      />
      <Legend
        keys={[
          { label: "Good", colour: palette.good, mark: "square" },
          { label: "Bad", colour: palette.bad, mark: "square" },
          { label: "Undecidable", colour: palette.undecidable, mark: "square" },
          pores.length > 0 && { label: "CT found a pore", colour: palette.bad, mark: "ring" },
        ]}
      />
      {wall.unplaced > 0 && (
        <p className="note">Not on the map for want of a layer: {plural(wall.unplaced, "verdict")}.</p>
      )}
    </Card>
  );
}

export function Findings({ verdicts }: { verdicts: Verdict[] }) {
  const findings = verdicts.filter(
    ({ label, ct_label, disposition }) => label !== "good" || ct_label === "bad" || disposition,
  );
  return (
    <Card title="Flagged frames">
      {findings.length === 0 ? (
        <p>No frame was flagged.</p>
      ) : (
        <Table
          label="Flagged frames"
          rows={findings}
          columns={[
            {
              title: "Place",
              cell: (verdict) => (
                <To path={["monitor", "verdicts", verdict.id]}>{placeOf(verdict) ?? "Not given"}</To>
              ),
            },
            { title: "Verdict", cell: ({ label }) => <OutcomeBadge of={label} /> },
            { title: "Probability", kind: "number", cell: ({ probability }) => fixed(probability, 3) },
            {
              title: "CT",
              cell: ({ ct_label }) => (ct_label ? { good: "No pore", bad: "Pore" }[ct_label] : ABSENT),
            },
            {
              title: "Disposition",
              kind: "prose",
              cell: ({ disposition }) => <DispositionText of={disposition} />,
            },
            {
              title: "SHA-256 of the input",
              cell: ({ input_sha256 }) => <code className="digest">{input_sha256}</code>,
            },
          ]}
        />
      )}
    </Card>
  );
}

export const ModelsUsed = ({ models }: Pick<PartResult, "models">) => (
  <Card title="Models">
    {models.map(({ name, version, sha256, run_id, snapshots }) => (
      <div key={`${name}/${version}`} className="stack tight unbroken">
        <h3>
          <To path={["models", name]} view={{ version }}>
            {name}, version {version}
          </To>
        </h3>
        <Facts
          facts={[
            ["SHA-256", <code>{sha256}</code>],
            [
              "Run",
              run_id && (
                <To path={["runs", run_id]}>
                  <code>{run_id}</code>
                </To>
              ),
            ],
            ["Snapshots", snapshots.length > 0 && <code>{snapshots.join(" ")}</code>],
          ]}
        />
      </div>
    ))}
  </Card>
);
