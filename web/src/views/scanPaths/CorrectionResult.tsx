/** A corrected scan path: its file, what was changed, and its forecast beside the planned one. */
import { Download } from "lucide-react";
import type { PathCorrection, Schemas } from "../../api/types";
import { formatCount, formatNumber, formatSpan } from "../../logic/format";
import { correctedName, decodeBase64, formatChange, formatShare, originName } from "../../logic/scanPaths";
import { MIN_FORECAST_REACH_PERCENT } from "../../logic/voxels";
import { useViewState } from "../../state/view";
import { PartSelect } from "../datasets/PartSelect";
import { SimulatedBadge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Page";
import { saveFile } from "../ui/saveFile";
import { Notice } from "../ui/States";
import { Table } from "../ui/Table";
import { Facts } from "../ui/Values";
import { SideBySide } from "../wholePart/SideBySide";
import { ForecastRegions, PathDetails, PathNotes } from "./PathReport";

interface Props {
  report: PathCorrection;
  /** That of the planned file. */
  fileName: string;
  /** Whether the planned file is still as it was sent. */
  verifyFile: () => Promise<boolean>;
}

const FIGURES: { key: keyof Schemas["Evenness"]; title: string }[] = [
  { key: "mean", title: "Mean" },
  { key: "deviation", title: "Deviation" },
  { key: "hot_mm3", title: "Hot (mm³)" },
];

const Forecast = ({ report: { before, after, simulated } }: Pick<Props, "report">) => (
  <Card title="Forecast of all parts" badges={<SimulatedBadge when={simulated} />}>
    <Table
      label="The forecast before and after"
      rows={FIGURES}
      columns={[
        { title: "Emission", cell: ({ title }) => title },
        { title: "Planned", kind: "number", cell: ({ key }) => formatNumber(before[key]) },
        { title: "Corrected", kind: "number", cell: ({ key }) => formatNumber(after[key]) },
        { title: "Change", kind: "number", cell: ({ key }) => formatChange(before[key], after[key]) },
      ]}
    />
    <p className="note">
      Emission is in sensor units, and its deviation is over 1 ms of track. The hot volume is brighter than
      10% more power would make it. The corrected figures are what the model expects of itself, and are always
      too good. Only a print shows the real gain.
    </p>
  </Card>
);

function CorrectedFile({ report: { powers, file, simulated }, fileName, verifyFile }: Props) {
  const name = correctedName(fileName, file.format);
  const save = async (contents: BlobPart, name: string) => {
    // Without this type, a browser may add an extension of its own.
    if (await verifyFile()) saveFile(new Blob([contents], { type: "application/octet-stream" }), name);
  };
  const atBound = (share: number, bound: number) =>
    `${formatShare(share)} of the track, at ${formatNumber(bound)} times its planned power`;
  return (
    <Card title="Corrected file" badges={<SimulatedBadge when={simulated} />}>
      <Facts
        facts={[
          ["Name", name],
          ["Powers", `${formatSpan(formatNumber(powers.least_w), formatNumber(powers.greatest_w))} W`],
          ["At the lower bound", atBound(powers.share_at_min, powers.min_power)],
          ["At the upper bound", atBound(powers.share_at_max, powers.max_power)],
          ["Energy", `${formatChange(1, powers.energy)} against the planned one`],
          ["Vectors", `${formatCount(powers.vectors)} after splitting`],
        ]}
      />
      <div className="row">
        <Button variant="primary" icon={Download} onClick={() => void save(decodeBase64(file.base64), name)}>
          Download the corrected file
        </Button>
        {!file.names_origin && (
          <Button icon={Download} onClick={() => void save(`${file.origin}\n`, originName(name))}>
            Download its origin
          </Button>
        )}
      </div>
      {!file.names_origin && (
        <p className="note">
          This format cannot name the model and the input. Keep the origin with the file.
        </p>
      )}
    </Card>
  );
}

export function CorrectionResult(props: Props) {
  const { report } = props;
  const wanted = useViewState().text("part");
  const shown = report.views.find(({ before }) => before.part === wanted) ?? report.views[0];
  const parts = report.views.map(({ before }) => before.part);
  return (
    <>
      <Notice tone="warn">
        <strong>These figures are forecasts, and correction has been shown only in simulation.</strong>{" "}
        Qualify it on a coupon before you print a part with it. Level emission does not prove that a part is
        dense.
        {report.simulated && " This correction rests on simulated data, so it is not for a real machine."}
      </Notice>
      <PathNotes report={report} />
      <div className="columns wide">
        <Forecast report={report} />
        <CorrectedFile {...props} />
      </div>
      {shown && (
        <SideBySide
          first={{ title: "Forecast as planned", volume: shown.before }}
          second={{ title: "Forecast as corrected", volume: shown.after }}
          minReach={MIN_FORECAST_REACH_PERCENT}
          actions={parts.length > 1 && <PartSelect parts={parts} part={shown.before.part} />}
        />
      )}
      <PathDetails report={report} />
      {shown && <ForecastRegions title="Regions as planned" volume={shown.before} />}
    </>
  );
}
