/** uPlot's options, in the dashboard's look. */
import uPlot from "uplot";
import type { Palette } from "../../logic/colour";
import { isolated, type Sample } from "../../logic/curves";
import { figure } from "../../logic/format";
import type { Point, Range } from "../../logic/scale";
import { FONT, TITLE_FONT } from "./axes";
import type { Key } from "./Legend";

export interface Line extends Key {
  values: readonly Sample[];
  width?: number;
  /** Holds each value up to its x, as a precision-recall curve does. */
  stepped?: boolean;
}

export interface Band {
  label: string;
  colour: string;
  low: readonly Sample[];
  high: readonly Sample[];
}

/** Stretches of x. */
export interface Shade {
  label: string;
  colour: string;
  ranges: readonly Range[];
}

/** What is drawn over the lines. */
export interface Marks {
  shades?: Shade[];
  /** A vertical line. */
  rule?: number;
  point?: Point;
}

/** All that needs a new plot when it changes. */
export interface Design {
  xLabel: string;
  yLabel: string;
  lines: Omit<Line, "values" | "label">[];
  bandColour?: string;
  xRange?: Range;
  yRange?: Range;
  isLog?: boolean;
  /** Ticks only at whole numbers. */
  wholeX?: boolean;
}

export const translucent = (colour: string) => `${colour}33`;

const WHOLE_STEPS = Array.from({ length: 16 }, (_, power) =>
  [1, 2, 5].map((step) => step * 10 ** power),
).flat();

function drawMarks(plot: uPlot, { shades, rule, point }: Marks, palette: Palette) {
  const { ctx, bbox } = plot;
  const [x, ratio] = [(value: number) => plot.valToPos(value, "x", true), uPlot.pxRatio];
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left - 6 * ratio, 0, bbox.width + 12 * ratio, bbox.top + bbox.height + 6 * ratio);
  ctx.clip();
  for (const { colour, ranges } of shades ?? []) {
    ctx.fillStyle = translucent(colour);
    for (const [from, to] of ranges) {
      ctx.fillRect(x(from) - ratio, bbox.top, x(to) - x(from) + 2 * ratio, bbox.height);
    }
  }
  ctx.fillStyle = palette.text;
  if (rule !== undefined) ctx.fillRect(x(rule), bbox.top, ratio, bbox.height);
  if (point) {
    ctx.beginPath();
    ctx.arc(x(point.x), plot.valToPos(point.y, "y", true), 4.5 * ratio, 0, 2 * Math.PI);
    ctx.fill();
  }
  ctx.restore();
}

export function lineOptions(
  design: Design,
  palette: Palette,
  marks: () => Marks,
): Omit<uPlot.Options, "width" | "height"> {
  const { xRange, yRange, lines, bandColour } = design;
  const axis = (label: string): uPlot.Axis => ({
    label,
    labelSize: 18,
    labelFont: TITLE_FONT,
    font: FONT,
    stroke: palette.muted,
    gap: 4,
    grid: { stroke: palette.grid, width: 1 },
    ticks: { show: false },
    values: (_, splits) => splits.map((split) => (split === null ? "" : figure(split))),
  });
  const edge: uPlot.Series = { width: 0, points: { show: false } };
  return {
    legend: { show: false },
    cursor: { y: false, points: { show: false } },
    padding: [8, 20, 0, 0],
    scales: {
      x: {
        time: false,
        range: xRange ? [...xRange] : (_, low, high) => (low === high ? [low - 1, high + 1] : [low, high]),
      },
      y: design.isLog ? { distr: 3 } : yRange ? { range: [...yRange] } : {},
    },
    axes: [
      {
        ...axis(design.xLabel),
        size: 24,
        border: { show: true, stroke: palette.axis, width: 1 },
        ...(design.wholeX && { incrs: WHOLE_STEPS }),
      },
      {
        ...axis(design.yLabel),
        // Room for "1,000", so that charts above each other share their x axis.
        size: (_, values) => Math.max(45, ...(values ?? []).map((text) => 7 * text.length + 10)),
      },
    ],
    series: [
      {},
      ...lines.map(({ colour, dash, width = 1.5, stepped }): uPlot.Series => ({
        stroke: colour,
        width,
        dash: dash?.map((length) => length * uPlot.pxRatio),
        ...(stepped && { paths: uPlot.paths.stepped!({ align: -1 }) }),
        points: {
          show: false,
          size: 6,
          fill: colour,
          filter: (plot, at) => isolated(plot.data[at] as Sample[]),
        },
      })),
      ...(bandColour ? [edge, edge] : []),
    ],
    bands: bandColour
      ? [{ series: [lines.length + 2, lines.length + 1], fill: translucent(bandColour) }]
      : [],
    hooks: { draw: [(plot) => drawMarks(plot, marks(), palette)] },
  };
}
