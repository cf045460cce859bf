/** A frame's range of values, and the outline of its melt pool. */
import { type Range, rangeOf } from "./scale";

type Pixel = readonly [column: number, row: number];
/** From one pixel corner to another. */
export type Edge = readonly [x1: number, y1: number, x2: number, y2: number];

/** Invalid pixels read 0. */
function* validValues(rows: number[][]) {
  for (const row of rows) {
    for (const value of row) {
      if (value > 0) yield value;
    }
  }
}

export const validRange = (rows: number[][]): Range => rangeOf(validValues(rows));

/** The melt pool as the service defines it: the largest 8-connected region above the isotherm. */
export function poolOf(rows: number[][], isotherm: number): Pixel[] {
  const width = rows[0]?.length ?? 0;
  const visited = new Uint8Array(width * rows.length);

  /** Marks a molten pixel as visited. False for any other pixel, and for one that was visited before. */
  const visit = (x: number, y: number) => {
    const isMolten = (rows[y]?.[x] ?? -Infinity) > isotherm;
    if (!isMolten || visited[y * width + x]) return false;
    visited[y * width + x] = 1;
    return true;
  };

  /**
   * A breadth-first flood fill. The region is its own queue: the loop also reaches the pixels that it adds.
   */
  const floodFill = (start: Pixel) => {
    const region = [start];
    for (const [x, y] of region) {
      for (const dy of [-1, 0, 1]) {
        for (const dx of [-1, 0, 1]) {
          if (visit(x + dx, y + dy)) region.push([x + dx, y + dy]);
        }
      }
    }
    return region;
  };

  let largest: Pixel[] = [];
  for (let row = 0; row < rows.length; row++) {
    for (let column = 0; column < width; column++) {
      if (!visit(column, row)) continue;
      const region = floodFill([column, row]);
      if (region.length > largest.length) largest = region;
    }
  }
  return largest;
}

/** Wider than any frame, so that `y * KEY_STRIDE + x` identifies a pixel. */
const KEY_STRIDE = 2 ** 26;

/** The pixel edges between a region and what is outside it. */
export function outlineOf(region: readonly Pixel[]): Edge[] {
  const key = (x: number, y: number) => y * KEY_STRIDE + x;
  const inside = new Set(region.map(([x, y]) => key(x, y)));
  const isOutside = (x: number, y: number) => !inside.has(key(x, y));

  const edges: Edge[] = [];
  for (const [x, y] of region) {
    if (isOutside(x, y - 1)) edges.push([x, y, x + 1, y]);
    if (isOutside(x, y + 1)) edges.push([x, y + 1, x + 1, y + 1]);
    if (isOutside(x - 1, y)) edges.push([x, y, x, y + 1]);
    if (isOutside(x + 1, y)) edges.push([x + 1, y, x + 1, y + 1]);
  }
  return edges;
}
