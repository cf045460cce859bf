import { Play } from "lucide-react";
import type { Job, Schemas } from "../../api/types";
import { formatCount, formatNumber, formatQuantity, plural } from "../../logic/format";
import { useAddress } from "../../state/view";
import { LinkButton } from "../ui/Button";
import { Notice } from "../ui/States";
import { TallyTable } from "./Cleaning";

interface WarningGroupProps {
  title: string;
  /** An old report lacks the kinds of warning that were added since. */
  warnings: Schemas["Findings"] | undefined;
}

/** The warnings of one kind, with examples. Shows nothing if there are none. */
function WarningGroup({ title, warnings }: WarningGroupProps) {
  if (!warnings || warnings.count === 0) return null;
  const unlisted = warnings.count - warnings.examples.length;
  return (
    <details>
      <summary>
        {title}: {formatCount(warnings.count)}
      </summary>
      <ul className="bullets muted">
        {warnings.examples.map((example, index) => (
          <li key={index}>{example}</li>
        ))}
        {unlisted > 0 && <li>and {formatCount(unlisted)} more</li>}
      </ul>
    </details>
  );
}

const FrameImportSummary = ({ report }: { report: Schemas["FrameImportReport"] }) => (
  <>
    <Notice tone="ok">Added {plural(report.added, "frame")}.</Notice>
    <div>
      <WarningGroup title="Contradictions" warnings={report.contradictions} />
      <WarningGroup title="Frames without a label" warnings={report.unlabelled} />
      <WarningGroup title="Labels without a frame" warnings={report.labels_without_frame} />
      <WarningGroup title="Duplicates" warnings={report.duplicates} />
      <WarningGroup title="Frames without a simulated pool" warnings={report.frames_without_simulation} />
      <WarningGroup title="Simulated pools without a frame" warnings={report.simulations_without_frame} />
      <WarningGroup title="Skipped files" warnings={report.skipped} />
    </div>
  </>
);

const EmissionImportSummary = ({ report }: { report: Schemas["EmissionImportReport"] }) => (
  <>
    <Notice tone="ok">
      Cut {plural(report.tally.readings, "reading")} of {plural(report.files, "file")} into{" "}
      {plural(report.sections, "section")}.
    </Notice>
    {report.tally.readings > 0 && <TallyTable tallies={[report.tally]} />}
    {!!report.section_readings && (
      <p className="note">
        A section has {plural(report.section_readings, "reading")}, at{" "}
        {formatQuantity(report.sample_rate_hz, "Hz")}.
      </p>
    )}
    {report.sections > 0 && report.scales.length === 0 && (
      <p className="note">The readings have no positions, so their layers have charts but no maps.</p>
    )}
    {report.scales.map(({ bits_per_mm, source }, index) => (
      <p key={index} className="note">
        Scanner scale: {formatNumber(bits_per_mm)} bits/mm (source: {source})
      </p>
    ))}
    <div>
      <WarningGroup title="Layers that lost most of their readings" warnings={report.mostly_dropped} />
      <WarningGroup title="Gaps between layers" warnings={report.missing_layers} />
      <WarningGroup title="Layers that were stored already" warnings={report.duplicates} />
      <WarningGroup title="Files with an unfinished last row" warnings={report.cut_short} />
      <WarningGroup title="Parts without readings" warnings={report.parts_without_readings} />
      <WarningGroup title="Skipped files" warnings={report.skipped} />
    </div>
  </>
);

export function ImportReport({ job: { kind, result }, dataset }: { job: Job; dataset: string | undefined }) {
  const to = useAddress();
  return (
    <>
      {kind === "import_frames" && <FrameImportSummary report={result as Schemas["FrameImportReport"]} />}
      {kind === "import_emission" && (
        <EmissionImportSummary report={result as Schemas["EmissionImportReport"]} />
      )}
      {dataset && (
        <div className="row">
          <LinkButton to={to(["datasets", dataset])} variant="primary">
            Open the dataset
          </LinkButton>
          <LinkButton to={to(["runs", "new"], { dataset })} icon={Play} permission="train">
            Train a model
          </LinkButton>
        </div>
      )}
    </>
  );
}
