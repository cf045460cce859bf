/** The sections of a quality report. Hashes are written in full, since paper has no tooltips. */
import type { PartResult, Verdict } from "../../api/types";
import { ABSENT, fixed, placeOf } from "../../logic/format";
import { OutcomeBadge } from "../ui/Badge";
import { Facts } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Table } from "../ui/Table";
import { To } from "../ui/To";
import { DispositionText } from "./Disposition";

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
