/** One layer's sections, for both recorded and live builds. Emission is in the sensor's own unit. */
import { useMemo } from "react";
import type { Forecast, Section } from "../../api/types";
import { colourOf, type ColourScale } from "../../logic/colour";
import { figure } from "../../logic/format";
import { robustRange, stretches } from "../../logic/readings";
import { rangeOf, span } from "../../logic/scale";
import { usePalette } from "../../state/theme";
import { Empty } from "../ui/States";
import { CellMap } from "./CellMap";
import { ColourBar, Legend } from "./Legend";
import { LineChart } from "./LineChart";

export const EMISSION = "Emission (sensor units)";

const BY_SECTION = { xLabel: "Section", yLabel: EMISSION, wholeX: true };
const LEGEND_HEIGHT = 24;

interface Props {
  sections: Section[];
  height?: number;
}

export function SectionTrace({ sections, height }: Props) {
  const { series } = usePalette();
  const columns = useMemo(() => {
    const forecasts = sections.map(({ forecast }) => forecast);
    const of = (pick: (forecast: Forecast) => number) =>
      forecasts.map((forecast) => forecast && pick(forecast));
    return {
      x: sections.map(({ section }) => section),
      means: sections.map(({ mean }) => mean),
      forecast: forecasts.some(Boolean) && {
        mean: of(({ mean }) => mean),
        low: of(({ low }) => low.mean),
        high: of(({ high }) => high.mean),
      },
    };
  }, [sections]);
  const { x, means, forecast } = columns;
  return (
    <LineChart
      label="Mean emission of each section, with its forecast"
      {...BY_SECTION}
      height={height}
      x={x}
      lines={[
        { label: "Measured mean", colour: series[6]!, width: 1.25, values: means },
        ...(forecast ? [{ label: "Forecast", colour: series[0]!, values: forecast.mean }] : []),
      ]}
      band={forecast ? { label: "Prediction interval", colour: series[0]!, ...forecast } : undefined}
    />
  );
}

export function ControlChart({ sections, height = 190 }: Props) {
  const palette = usePalette();
  const [x, ewma, limit] = useMemo(
    () =>
      [
        sections.map(({ section }) => section),
        sections.map(({ ewma }) => ewma),
        sections.map(({ limit }) => limit),
      ] as const,
    [sections],
  );
  if (ewma.every((value) => value == null)) {
    return (
      <div className="stack" style={{ minHeight: height + LEGEND_HEIGHT }}>
        <Empty title="No control chart">It needs an emission champion, and a full window of sections.</Empty>
      </div>
    );
  }
  const hasLimit = limit.some((value) => value != null);
  return (
    <LineChart
      label="Control chart of the forecasts"
      {...BY_SECTION}
      height={height}
      x={x}
      lines={[
        { label: "Smoothed forecast (EWMA)", colour: palette.series[0]!, values: ewma },
        ...(hasLimit ? [{ label: "Control limit", colour: palette.bad, dash: [5, 4], values: limit }] : []),
      ]}
      shades={{ label: "Alarm", colour: palette.bad, ranges: stretches(sections.map(({ alarm }) => alarm)) }}
    />
  );
}

export function SectionMap({ sections, height = 400 }: Props) {
  const palette = usePalette();
  const cells = sections.map((section) => ({ x: section.x_mm, y: section.y_mm, section }));
  const scale: ColourScale = { ramp: "viridis", range: robustRange(sections.map(({ mean }) => mean)) };
  const size =
    Math.max(span(rangeOf(cells.map(({ x }) => x))), span(rangeOf(cells.map(({ y }) => y))), 1) / 26;
  const rings = stretches(sections.map(({ alarm }) => alarm)).map(([first]) => cells[first]!);
  return (
    <figure className="chart">
      <CellMap
        label="Sections at their mean positions, coloured by emission"
        xLabel="x (mm)"
        yLabel="y (mm)"
        shape="dots"
        height={height}
        cells={cells}
        cell={{ x: size, y: size }}
        colour={({ section }) => colourOf(section.mean, scale)}
        rings={rings}
        tip={({ section }) => `Section ${section.section}: mean ${figure(section.mean)}`}
      />
      <ColourBar label={EMISSION} scale={scale} />
      {rings.length > 0 && <Legend keys={[{ label: "Alarm raised", colour: palette.bad, mark: "ring" }]} />}
    </figure>
  );
}
