/** Ranges of numbers, and linear scales from data to pixels. */
import { quantile } from "d3-array";

export type Range = readonly [low: number, high: number];
export interface Point {
  x: number;
  y: number;
}

export const isFinite = (value: unknown): value is number => Number.isFinite(value);

/** The lowest and the highest finite value, or 0 and 1 if there is none. */
export function rangeOf(values: Iterable<number | null | undefined>): Range {
  let low = Infinity;
  let high = -Infinity;
  for (const value of values) {
    if (!isFinite(value)) continue;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return low <= high ? [low, high] : [0, 1];
}

export const clamp = (value: number, low: number, high: number) => Math.min(high, Math.max(low, value));

export const span = ([low, high]: Range) => high - low;

export const widened = ([low, high]: Range, by: number): Range => [low - by, high + by];

/** Where a value lies in a range, from 0 to 1. */
export function shareOf(value: number, range: Range): number {
  const [low] = range;
  const length = span(range);
  return length ? (value - low) / length : 0.5;
}

export interface Scale {
  (value: number): number;
  invert(pixel: number): number;
}

/** Maps the range `data` onto the range `pixels`. Its `invert` maps back. */
export function linearScale(data: Range, pixels: Range): Scale {
  const convert = (value: number, from: Range, to: Range) => to[0] + shareOf(value, from) * span(to);
  const scale = (value: number) => convert(value, data, pixels);
  scale.invert = (pixel: number) => convert(pixel, pixels, data);
  return scale;
}

/** The index of the point with the least finite cost, or -1. */
function argMin(points: readonly Point[], costOf: (point: Point) => number): number {
  let bestIndex = -1;
  let leastCost = Infinity;
  points.forEach((point, index) => {
    const cost = costOf(point);
    if (cost < leastCost) {
      bestIndex = index;
      leastCost = cost;
    }
  });
  return bestIndex;
}

/** The index of the point nearest to `to`, or -1 if none is within `reach`, which is given for each axis. */
export const nearestIndex = (points: readonly Point[], to: Point, reach: Point) =>
  argMin(points, ({ x, y }) => {
    const distance = Math.max(Math.abs(x - to.x) / reach.x, Math.abs(y - to.y) / reach.y);
    return distance <= 1 ? distance : Infinity;
  });

/** How much more a step to the side counts than a step ahead. */
const SIDEWAYS_PENALTY = 3;

/**
 * The index of the point that an arrow key leads to, or -1. It is the nearest one within 45° of the unit
 * vector `direction`. Distances are measured in cells of the size `cell`.
 */
export const neighbourIndex = (points: readonly Point[], from: Point, direction: Point, cell: Point) =>
  argMin(points, (point) => {
    const dx = (point.x - from.x) / cell.x;
    const dy = (point.y - from.y) / cell.y;
    const ahead = dx * direction.x + dy * direction.y;
    const aside = Math.abs(dx * direction.y - dy * direction.x);
    return ahead > 0 && ahead >= aside ? ahead + SIDEWAYS_PENALTY * aside : Infinity;
  });

/** Leaves out the outer 1% on each side, so that a stray value does not flatten a map's colours. */
export const robustRange = (values: number[]): Range => [
  quantile(values, 0.01) ?? 0,
  quantile(values, 0.99) ?? 1,
];

/** The first and last index of each stretch of consecutive true values. */
export function stretches(flags: boolean[]): Range[] {
  const ranges: Range[] = [];
  let first = 0;
  for (const [index, flag] of flags.entries()) {
    if (!flag) continue;
    if (!flags[index - 1]) first = index;
    if (!flags[index + 1]) ranges.push([first, index]);
  }
  return ranges;
}
