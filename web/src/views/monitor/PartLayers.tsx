/** What a quality report says about a part's layers: how they were monitored, and what was found. */
import type { EmissionFinding, PartLayer, PartResult } from "../../api/types";
import { capitalised, formatCount, formatPercent, plural } from "../../logic/format";
import { completenessOf, coverageSpans, describeMethod } from "../../logic/monitoring";
import { layerRange } from "../../logic/review";
import { CoverageBadge, MonitoringBadge } from "../ui/Badge";
import { Card } from "../ui/Page";
import { Table } from "../ui/Table";
import { Tile, Tiles } from "../ui/Values";
import { EmissionFindings } from "./EmissionFindings";
import { expectedNote, openNote, PartExports } from "./reportPieces";

const isPartlyMonitored = ({ coverage, monitoring }: Pick<PartLayer, "coverage" | "monitoring">) =>
  coverage === "monitored" && completenessOf(monitoring) === "partial";

const CoverageTable = ({ layers }: { layers: PartLayer[] }) => (
  <Table
    label="Layers"
    short
    rows={coverageSpans(layers)}
    columns={[
      { title: "Layers", cell: ({ first, last }) => capitalised(layerRange(first, last)) },
      {
        title: "Coverage",
        cell: (span) =>
          isPartlyMonitored(span) ? <MonitoringBadge of="partial" /> : <CoverageBadge of={span.coverage} />,
      },
      { title: "Checked against", cell: ({ monitoring }) => describeMethod(monitoring) },
      { title: "Remark", kind: "prose", cell: ({ monitoring }) => capitalised(monitoring.reason ?? "") },
      { title: "Dataset", cell: ({ dataset }) => dataset },
    ]}
  />
);

interface Props {
  result: PartResult;
  layers: PartLayer[];
  findings: EmissionFinding[];
}

export function PartLayers({ result, layers, findings }: Props) {
  const { counts, expected_layers, monitored_share } = result;
  const unmonitored = layers.filter(({ coverage }) => coverage === "unmonitored").length;
  const partly = layers.filter(isPartlyMonitored).length;
  const monitored = plural(counts.monitored_layers, "layer");
  const exports = <PartExports result={result} records="alarms" />;
  return (
    <>
      <Tiles>
        <Tile title="Ended layers" note={expectedNote(expected_layers)}>
          {formatCount(counts.layers)}
        </Tile>
        <Tile
          title="Share monitored"
          note={partly > 0 ? `${monitored}, ${formatCount(partly)} of them partly` : monitored}
        >
          {formatPercent(monitored_share)}
        </Tile>
        <Tile
          title="Unmonitored layers"
          tone={unmonitored > 0 && "bad"}
          note={openNote(counts.open_unmonitored)}
        >
          {formatCount(unmonitored)}
        </Tile>
        <Tile title="Alarms" tone={counts.alarms > 0 && "bad"} note={openNote(counts.open_alarms)}>
          {formatCount(counts.alarms)}
        </Tile>
      </Tiles>
      {layers.length > 0 && (
        <Card title="Layers">
          <CoverageTable layers={layers} />
        </Card>
      )}
      <Card title="Emission findings" actions={counts.alarms > 0 && exports}>
        <EmissionFindings findings={findings} empty={<p>No monitored layer has raised an alarm.</p>} />
      </Card>
    </>
  );
}
