import { type ReactNode, useMemo } from "react";
import { hasCode } from "../../api/error";
import type { ReadingSample } from "../../api/types";
import { colourOf, type ColourScale } from "../../logic/colour";
import { formatCount, formatNumber, plural } from "../../logic/format";
import { binReadings, hasPositions, readingsNearPart, splitKeptAndDropped } from "../../logic/readings";
import { robustRange } from "../../logic/scale";
import { type LayerRef, useReadings } from "../../state/emission";
import { usePalette } from "../../state/theme";
import { EMISSION_LABEL } from "../charts/axes";
import { CellMap } from "../charts/CellMap";
import { ColourBar, Legend } from "../charts/Legend";
import { LineChart } from "../charts/LineChart";
import { EmptyState, Loaded, Notice } from "../ui/States";

const PLAN_VIEW = {
  xLabel: "Scanner x (mm)",
  yLabel: "Scanner y (mm)",
  shape: "squares",
  height: 440,
} as const;

function HeatMap({ sample }: { sample: ReadingSample }) {
  const { bins, side } = useMemo(() => binReadings(sample), [sample]);
  const scale: ColourScale = { ramp: "inferno", range: robustRange(bins.map(({ mean }) => mean)) };
  return (
    <figure className="chart">
      <CellMap
        {...PLAN_VIEW}
        label="Heat map of the layer's emission"
        cells={bins}
        cell={{ x: side, y: side }}
        colour={({ mean }) => colourOf(mean, scale)}
        tip={({ mean, readings }) => `${formatNumber(mean)}, the mean of ${plural(readings, "reading")}`}
      />
      <ColourBar label={EMISSION_LABEL} scale={scale} />
      <figcaption className="note">
        Means over squares of {formatNumber(Number(side.toPrecision(2)))} mm, of the kept readings in an even
        sample of {formatCount(sample.reading.length)}.
      </figcaption>
    </figure>
  );
}

/** A reading's square is the part's longer side divided by this. */
const READINGS_ACROSS = 200;

function CleaningMap({ sample }: { sample: ReadingSample }) {
  const palette = usePalette();
  const { points: cells, extent } = useMemo(() => readingsNearPart(sample), [sample]);
  const side = extent / READINGS_ACROSS;
  return (
    <figure className="chart">
      <CellMap
        {...PLAN_VIEW}
        label="Where cleaning kept and dropped readings"
        cells={cells}
        cell={{ x: side, y: side }}
        colour={({ isKept }) => (isKept ? palette.good : palette.bad)}
      />
      <Legend
        entries={[
          { label: "Kept", colour: palette.good, mark: "square" },
          { label: "Dropped", colour: palette.bad, mark: "square" },
        ]}
      />
      <figcaption className="note">
        An even sample of {plural(sample.kept.length, "reading")}.{" "}
        {cells.length < sample.kept.length &&
          `${formatCount(sample.kept.length - cells.length)} dropped ones lie beyond the map.`}
      </figcaption>
    </figure>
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
  if (!sample.kept.includes(true))
    return <EmptyState title="No heat map">Cleaning dropped all of the sampled readings.</EmptyState>;
  return <HeatMap sample={sample} />;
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
