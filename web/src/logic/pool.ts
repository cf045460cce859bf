/** A frame's range of values, and the outline of its melt pool. */
import { type Range, rangeOf } from "./scale";

type Pixel = readonly [column: number, row: number];
/** From one pixel corner to another. */
export type Edge = readonly [x1: number, y1: number, x2: number, y2: number];

function* valid(rows: number[][]) {
  for (const row of rows) for (const value of row) if (value > 0) yield value;
}

export const validRange = (rows: number[][]): Range => rangeOf(valid(rows));

/** As the service defines the pool: the largest region above the isotherm, joined at corners too. */
export function poolOf(rows: number[][], isotherm: number): Pixel[] {
  const width = rows[0]?.length ?? 0;
  const seen = new Uint8Array(width * rows.length);
  const claim = (x: number, y: number) => {
    if (!((rows[y]?.[x] ?? -Infinity) > isotherm) || seen[y * width + x]) return false;
    seen[y * width + x] = 1;
    return true;
  };
  let largest: Pixel[] = [];
  for (let row = 0; row < rows.length; row++) {
    for (let column = 0; column < width; column++) {
      if (!claim(column, row)) continue;
      const region: Pixel[] = [[column, row]];
      for (const [x, y] of region) {
        for (const dy of [-1, 0, 1])
          for (const dx of [-1, 0, 1]) if (claim(x + dx, y + dy)) region.push([x + dx, y + dy]);
      }
      if (region.length > largest.length) largest = region;
    }
  }
  return largest;
}

/** The pixel edges between a region and what is outside it. */
export function outlineOf(region: readonly Pixel[]): Edge[] {
  const key = (x: number, y: number) => y * 2 ** 26 + x;
  const inside = new Set(region.map(([x, y]) => key(x, y)));
  return region.flatMap(([x, y]) => {
    const sides: [number, Edge][] = [
      [key(x, y - 1), [x, y, x + 1, y]],
      [key(x, y + 1), [x, y + 1, x + 1, y + 1]],
      [key(x - 1, y), [x, y, x, y + 1]],
      [key(x + 1, y), [x + 1, y, x + 1, y + 1]],
    ];
    return sides.filter(([other]) => !inside.has(other)).map(([, edge]) => edge);
  });
}
