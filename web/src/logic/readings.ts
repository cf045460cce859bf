/** A layer's raw readings as a heat map, and what cleaning made of them. */
import { quantile, sum } from "d3-array";
import type { ReadingSample, Tally } from "../api/types";
import { type Point, type Range, rangeOf, span, widened } from "./scale";

export interface Bin extends Point {
  mean: number;
  readings: number;
}

export const hasPositions = ({ x_mm }: ReadingSample) => x_mm.length > 0;

/** The kept and the dropped readings as two lines, each with gaps where the other has values. */
export const byFate = ({ emission, kept }: ReadingSample) => ({
  kept: emission.map((value, at) => (kept[at] ? value : null)),
  dropped: emission.map((value, at) => (kept[at] ? null : value)),
});

const pointsOf = ({ kept, x_mm, y_mm, emission }: ReadingSample) =>
  kept.map((isKept, at) => ({ x: x_mm[at]!, y: y_mm[at]!, emission: emission[at]!, isKept }));

/** The readings on and near the part, the dropped ones last. The scanner parks so far off that the part would shrink to a speck. */
export function aroundTheKept(sample: ReadingSample) {
  const all = pointsOf(sample).sort((a, b) => Number(b.isKept) - Number(a.isKept));
  const core = all[0]?.isKept ? all.filter(({ isKept }) => isKept) : all;
  const [xs, ys] = [rangeOf(core.map(({ x }) => x)), rangeOf(core.map(({ y }) => y))];
  const extent = Math.max(span(xs), span(ys)) || 1;
  const isNear = (value: number, range: Range) => {
    const [low, high] = widened(range, extent / 5);
    return low <= value && value <= high;
  };
  return { points: all.filter(({ x, y }) => isNear(x, xs) && isNear(y, ys)), extent };
}

/** Averages the kept readings over squares, which are sized to hold about ten each. */
export function binned(sample: ReadingSample): { bins: Bin[]; side: number } {
  const kept = pointsOf(sample).filter(({ isKept }) => isKept);
  const [xs, ys] = [rangeOf(kept.map(({ x }) => x)), rangeOf(kept.map(({ y }) => y))];
  const across = Math.max(1, Math.round(Math.sqrt(kept.length / 10)));
  const side = Math.max(span(xs), span(ys)) / across || 1;
  const place = (value: number, [low]: Range) => Math.min(across - 1, Math.floor((value - low) / side));

  const bins = new Map<number, Bin>();
  for (const { x, y, emission } of kept) {
    const [column, row] = [place(x, xs), place(y, ys)];
    const centre = { x: xs[0] + (column + 0.5) * side, y: ys[0] + (row + 0.5) * side };
    const bin = bins.get(row * across + column) ?? { ...centre, mean: 0, readings: 0 };
    bin.mean += (emission - bin.mean) / ++bin.readings;
    bins.set(row * across + column, bin);
  }
  return { bins: [...bins.values()], side };
}

/** Leaves out the outer 1% on each side, so that a stray value does not flatten a map's colours. */
export const robustRange = (values: number[]): Range => [
  quantile(values, 0.01) ?? 0,
  quantile(values, 0.99) ?? 1,
];

/** A file of the part `*` holds all parts of its layer. */
export const holds = (file: { part: string }, part: string) => file.part === part || file.part === "*";

const FATES: [Exclude<keyof Tally, "readings">, string][] = [
  ["in_sections", "Kept in sections"],
  ["turning", "Turning between lines"],
  ["travelling", "Travelling with the beam off"],
  ["parked", "Parked"],
  ["dark", "Dark at the start of a track"],
  ["flagged", "Off by the status column"],
  ["excluded", "In an excluded region"],
  ["remainder", "Left over at a layer's end"],
];

/** What became of the readings, without the fates that none met. An old report may lack a fate. */
export function fatesOf(tallies: Partial<Tally>[]) {
  const total = sum(tallies, (tally) => tally.readings);
  return FATES.map(([key, title]) => ({ key, title, readings: sum(tallies, (tally) => tally[key]) }))
    .filter(({ readings }) => readings > 0)
    .map((fate) => ({ ...fate, share: fate.readings / total }));
}

/** The first and last place of each stretch of true values. */
export function stretches(flags: boolean[]): Range[] {
  const found: [number, number][] = [];
  flags.forEach((flag, at) => {
    if (flag && flags[at - 1]) found.at(-1)![1] = at;
    else if (flag) found.push([at, at]);
  });
  return found;
}
