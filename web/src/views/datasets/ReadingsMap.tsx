/** A layer's raw readings: where cleaning dropped them, and their trace if they give no heat map. */
import { type ReactNode, useMemo } from "react";
import { hasCode } from "../../api/error";
import type { ReadingSample } from "../../api/types";
import { agreeing, EMISSION_LABEL, formatCount, plural } from "../../logic/format";
import { hasPositions, readingsNearPart, splitKeptAndDropped } from "../../logic/readings";
import { type LayerRef, useReadings } from "../../state/emission";
import { usePalette } from "../../state/theme";
import { CellMap } from "../charts/CellMap";
import { Chart } from "../charts/Chart";
import { LineChart } from "../charts/LineChart";
import { EmptyState, Loaded, Notice } from "../ui/States";

/** A reading's square is the part's longer side divided by this. */
const READINGS_ACROSS = 200;

function CleaningMap({ sample }: { sample: ReadingSample }) {
  const palette = usePalette();
  const { points: cells, extent } = useMemo(() => readingsNearPart(sample), [sample]);
  const side = extent / READINGS_ACROSS;
  const beyond = sample.kept.length - cells.length;
  const remark =
    beyond > 0 ? ` ${plural(beyond, "dropped one")} ${agreeing(beyond, "lies", "lie")} beyond the map.` : "";
  return (
    <Chart
      title="Where cleaning kept and dropped readings"
      legend={[
        { label: "Kept", colour: palette.good, mark: "square" },
        { label: "Dropped", colour: palette.bad, mark: "square" },
      ]}
      caption={`An even sample of ${plural(sample.kept.length, "reading")}.${remark}`}
    >
      <CellMap
        xLabel="Scanner x (mm)"
        yLabel="Scanner y (mm)"
        shape="squares"
        height={440}
        label="Where cleaning kept and dropped readings"
        cells={cells}
        cell={{ x: side, y: side }}
        colour={({ isKept }) => (isKept ? palette.good : palette.bad)}
      />
    </Chart>
  );
}

type MapKind = "readings" | "cleaning";

/** Stands in for both maps where the readings have no positions. */
function ReadingsTrace({ sample, show }: { sample: ReadingSample; show: MapKind }) {
  const palette = usePalette();
  const { kept, dropped } = useMemo(() => splitKeptAndDropped(sample), [sample]);
  const byCleaning = [
    { label: "Kept", colour: palette.series.blue, width: 1, values: kept },
    { label: "Dropped", colour: palette.bad, width: 1, values: dropped },
  ];
  const all = [{ label: "Reading", colour: palette.series.blue, width: 1, values: sample.emission }];
  return (
    <>
      <LineChart
        label="The layer's readings, in the order of scanning"
        xLabel="Reading"
        yLabel={EMISSION_LABEL}
        wholeX
        height={400}
        x={sample.reading}
        lines={show === "cleaning" ? byCleaning : all}
      />
      <p className="note">
        These readings have no positions, so there is no map. This is an even sample of{" "}
        {formatCount(sample.reading.length)}, in the order of scanning.
      </p>
    </>
  );
}

function Sample({ sample, show }: { sample: ReadingSample; show: MapKind }) {
  if (sample.reading.length === 0)
    return <EmptyState title="No readings">This layer's file has none.</EmptyState>;
  if (!hasPositions(sample)) return <ReadingsTrace sample={sample} show={show} />;
  if (show === "cleaning") return <CleaningMap sample={sample} />;
  return <EmptyState title="No heat map">Cleaning dropped all of this layer's readings.</EmptyState>;
}

interface Props {
  layerRef: LayerRef;
  show: MapKind;
  /** Stands in for a layer without stored readings. */
  fallback?: ReactNode;
}

export function ReadingsMap({ layerRef, show, fallback }: Props) {
  const readings = useReadings(layerRef);
  if (hasCode(readings.error, "not_found") || hasCode(readings.error, "conflict")) {
    return (
      <>
        <Notice tone="info">
          This layer has not ended, or its readings have expired. Only its sections are stored.
        </Notice>
        {fallback}
      </>
    );
  }
  return (
    <div aria-busy={readings.isPlaceholderData}>
      <Loaded query={readings} height={500}>
        {(sample) => <Sample sample={sample} show={show} />}
      </Loaded>
    </div>
  );
}
