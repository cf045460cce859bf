import { Play } from "lucide-react";
import type { Job, Schemas } from "../../api/types";
import { count, figure, plural, quantity } from "../../logic/format";
import { useAddress } from "../../state/view";
import { LinkButton } from "../ui/Button";
import { Notice } from "../ui/States";
import { TallyTable } from "./Cleaning";

/** An old report lacks the findings that were added since. */
type Findings = [title: string, findings: Schemas["Findings"] | undefined][];

const FindingList = ({ findings }: { findings: Findings }) => (
  <div>
    {findings.map(
      ([title, found]) =>
        found &&
        found.count > 0 && (
          <details key={title}>
            <summary>
              {title}: {count(found.count)}
            </summary>
            <ul className="bullets muted">
              {found.examples.map((example, at) => (
                <li key={at}>{example}</li>
              ))}
              {found.count > found.examples.length && (
                <li>and {count(found.count - found.examples.length)} more</li>
              )}
            </ul>
          </details>
        ),
    )}
  </div>
);

const Frames = ({ report }: { report: Schemas["FrameImportReport"] }) => (
  <>
    <Notice tone="ok">Added {plural(report.added, "frame")}.</Notice>
    <FindingList
      findings={[
        ["Contradictions", report.contradictions],
        ["Frames without a label", report.unlabelled],
        ["Labels without a frame", report.labels_without_frame],
        ["Duplicates", report.duplicates],
        ["Frames without a simulated pool", report.frames_without_simulation],
        ["Simulated pools without a frame", report.simulations_without_frame],
        ["Skipped files", report.skipped],
      ]}
    />
  </>
);

const Emission = ({ report }: { report: Schemas["EmissionImportReport"] }) => (
  <>
    <Notice tone="ok">
      Cut {plural(report.tally.readings, "reading")} of {plural(report.files, "file")} into{" "}
      {plural(report.sections, "section")}.
    </Notice>
    {report.tally.readings > 0 && <TallyTable tallies={[report.tally]} />}
    {!!report.section_readings && (
      <p className="note">
        A section has {plural(report.section_readings, "reading")}, at {quantity(report.sample_rate_hz, "Hz")}
        .
      </p>
    )}
    {report.sections > 0 && report.scales.length === 0 && (
      <p className="note">The readings have no positions, so their layers have charts but no maps.</p>
    )}
    {report.scales.map(({ bits_per_mm, source }, at) => (
      <p key={at} className="note">
        Scanner scale: {figure(bits_per_mm)} bits/mm (source: {source})
      </p>
    ))}
    <FindingList
      findings={[
        ["Layers that lost most of their readings", report.mostly_dropped],
        ["Gaps between layers", report.missing_layers],
        ["Layers that were stored already", report.duplicates],
        ["Files with an unfinished last row", report.cut_short],
        ["Parts without readings", report.parts_without_readings],
        ["Skipped files", report.skipped],
      ]}
    />
  </>
);

export function ImportReport({ job: { kind, result }, dataset }: { job: Job; dataset: string | undefined }) {
  const to = useAddress();
  return (
    <>
      {kind === "import_frames" && <Frames report={result as Schemas["FrameImportReport"]} />}
      {kind === "import_emission" && <Emission report={result as Schemas["EmissionImportReport"]} />}
      {dataset && (
        <div className="row">
          <LinkButton to={to(["datasets", dataset])} look="primary">
            Open the dataset
          </LinkButton>
          <LinkButton to={to(["runs", "new"], { dataset })} icon={Play} needs="train">
            Train a model
          </LinkButton>
        </div>
      )}
    </>
  );
}
