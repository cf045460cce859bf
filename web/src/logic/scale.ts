/** Ranges, and the way from data to pixels. */

export type Range = readonly [low: number, high: number];
export interface Point {
  x: number;
  y: number;
}

export const isFinite = (value: unknown): value is number => Number.isFinite(value);

/** The lowest and the highest finite value, or 0 and 1 if there is none. */
export function rangeOf(values: Iterable<number | null | undefined>): Range {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (!isFinite(value)) continue;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return low <= high ? [low, high] : [0, 1];
}

export const span = ([low, high]: Range) => high - low;

export const widened = ([low, high]: Range, by: number): Range => [low - by, high + by];

/** Where a value lies in a range, from 0 to 1. */
export const shareOf = (value: number, range: Range) =>
  span(range) ? (value - range[0]) / span(range) : 0.5;

export interface Scale {
  (value: number): number;
  invert(pixel: number): number;
}

export const linear = (data: Range, pixels: Range): Scale =>
  Object.assign((value: number) => pixels[0] + shareOf(value, data) * span(pixels), {
    invert: (pixel: number) => data[0] + shareOf(pixel, pixels) * span(data),
  });

/** The index of the least finite cost, or -1. */
function cheapest(points: readonly Point[], cost: (point: Point) => number): number {
  let [best, least] = [-1, Infinity];
  points.forEach((point, index) => {
    const own = cost(point);
    if (own < least) [best, least] = [index, own];
  });
  return best;
}

/** The point nearest to `to`, if any lies within `reach`, which may differ between the axes. */
export const nearest = (points: readonly Point[], to: Point, reach: Point) =>
  cheapest(points, ({ x, y }) => {
    const distance = Math.max(Math.abs(x - to.x) / reach.x, Math.abs(y - to.y) / reach.y);
    return distance <= 1 ? distance : Infinity;
  });

/** Where an arrow key leads from a cell: ahead, and as little sideways as can be. */
export const neighbour = (points: readonly Point[], from: Point, way: Point, cell: Point) =>
  cheapest(points, (point) => {
    const [x, y] = [(point.x - from.x) / cell.x, (point.y - from.y) / cell.y];
    const ahead = x * way.x + y * way.y;
    const aside = Math.abs(x * way.y - y * way.x);
    return ahead > 0 && ahead >= aside ? ahead + 3 * aside : Infinity;
  });
