/** A layer's raw readings as a heat map, and what cleaning made of them. */
import { sum } from "d3-array";
import type { ReadingSample, Tally } from "../api/types";
import { type Point, type Range, rangeOf, span, widened } from "./scale";

export interface Bin extends Point {
  mean: number;
  readings: number;
}

export const hasPositions = ({ x_mm }: ReadingSample) => x_mm.length > 0;

/** The kept and the dropped readings as two lines, each with gaps where the other has values. */
export const splitKeptAndDropped = ({ emission, kept }: ReadingSample) => ({
  kept: emission.map((value, index) => (kept[index] ? value : null)),
  dropped: emission.map((value, index) => (kept[index] ? null : value)),
});

const pointsOf = ({ kept, x_mm, y_mm, emission }: ReadingSample) =>
  kept.map((isKept, index) => ({ x: x_mm[index]!, y: y_mm[index]!, emission: emission[index]!, isKept }));

/**
 * The readings on and near the part, with the dropped ones last, and the part's longer side in mm. The rest
 * are left out, because the scanner parks so far away that the part would be tiny on the map.
 */
export function readingsNearPart(sample: ReadingSample) {
  const all = pointsOf(sample).sort((a, b) => Number(b.isKept) - Number(a.isKept));
  const kept = all.filter(({ isKept }) => isKept);
  const onPart = kept.length > 0 ? kept : all;
  const xRange = rangeOf(onPart.map(({ x }) => x));
  const yRange = rangeOf(onPart.map(({ y }) => y));
  const extent = Math.max(span(xRange), span(yRange)) || 1;

  const margin = extent / 5;
  const isNear = (value: number, range: Range) => {
    const [low, high] = widened(range, margin);
    return low <= value && value <= high;
  };
  const points = all.filter(({ x, y }) => isNear(x, xRange) && isNear(y, yRange));
  return { points, extent };
}

const READINGS_PER_BIN = 10;

/** Averages the kept readings over a grid of squares, whose `side` gives about `READINGS_PER_BIN` in each. */
export function binReadings(sample: ReadingSample): { bins: Bin[]; side: number } {
  const kept = pointsOf(sample).filter(({ isKept }) => isKept);
  const xRange = rangeOf(kept.map(({ x }) => x));
  const yRange = rangeOf(kept.map(({ y }) => y));
  const [left] = xRange;
  const [bottom] = yRange;
  const binsAcross = Math.max(1, Math.round(Math.sqrt(kept.length / READINGS_PER_BIN)));
  const side = Math.max(span(xRange), span(yRange)) / binsAcross || 1;
  const binIndex = (offset: number) => Math.min(binsAcross - 1, Math.floor(offset / side));

  const bins = new Map<number, Bin>();
  for (const { x, y, emission } of kept) {
    const column = binIndex(x - left);
    const row = binIndex(y - bottom);
    const key = row * binsAcross + column;
    const centre = { x: left + (column + 0.5) * side, y: bottom + (row + 0.5) * side };
    const bin = bins.get(key) ?? { ...centre, mean: 0, readings: 0 };
    // Update the running mean.
    bin.readings += 1;
    bin.mean += (emission - bin.mean) / bin.readings;
    bins.set(key, bin);
  }
  return { bins: [...bins.values()], side };
}

/** Whether a recorded file has a part's readings. A file of the part `*` has all parts of its layer. */
export const fileHasPart = (file: { part: string }, part: string) => file.part === part || file.part === "*";

const CLEANING_CATEGORIES: { key: Exclude<keyof Tally, "readings">; title: string }[] = [
  { key: "in_sections", title: "Kept in sections" },
  { key: "turning", title: "Turning between lines" },
  { key: "travelling", title: "Travelling with the beam off" },
  { key: "parked", title: "Parked" },
  { key: "dark", title: "Dark at the start of a track" },
  { key: "flagged", title: "Off by the status column" },
  { key: "excluded", title: "In an excluded region" },
  { key: "remainder", title: "Left over at a layer's end" },
];

/** Sums how many readings cleaning put in each category, and omits empty ones. An old tally may lack some. */
export function cleaningBreakdown(tallies: Partial<Tally>[]) {
  const total = sum(tallies, (tally) => tally.readings);
  const categories = CLEANING_CATEGORIES.map(({ key, title }) => {
    const readings = sum(tallies, (tally) => tally[key]);
    return { key, title, readings, share: readings / total };
  });
  return categories.filter(({ readings }) => readings > 0);
}
