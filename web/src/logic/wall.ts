/** Where a wall's frames, or their verdicts, go on a map. */
import { group, median, pairs, sort } from "d3-array";
import type { Position } from "../api/types";
import { type Point, rangeOf, span } from "./scale";

export interface Wall<T> {
  cells: (Point & { item: T })[];
  cell: Point;
  xLabel: string;
  yLabel: string;
  /** How many items have no layer, although others do. They are not on the map. */
  unplaced: number;
}

const ROW_LENGTH = 40;

export function layOut<T extends Position>(items: readonly T[]): Wall<T> {
  const placed = items.filter((item) => item.layer != null);
  if (placed.length === 0) {
    const cells = items.map((item, at) => ({
      item,
      x: (at % ROW_LENGTH) + 1,
      y: Math.floor(at / ROW_LENGTH) + 1,
    }));
    const labels = { xLabel: "Frame in its row", yLabel: `Row of ${ROW_LENGTH} (no layers are known)` };
    return { cells, cell: { x: 1, y: 1 }, unplaced: 0, ...labels };
  }

  const axis = axisAlong(placed);
  const layers = [...group(placed, (item) => item.layer!)].map(([y, own]) =>
    own.map((item, at) => ({ item, x: axis ? item[axis]! : at + 1, y })),
  );
  const steps = layers.flatMap((layer) => pairs(sort(layer.map(({ x }) => x)), (a, b) => b - a));
  return {
    cells: layers.flat(),
    cell: { x: median(steps.filter((step) => step > 0)) ?? 1, y: 1 },
    xLabel: axis ? `Position along the wall, ${axis.charAt(0)} (mm)` : "Frame in its layer",
    yLabel: "Layer",
    unplaced: items.length - placed.length,
  };
}

/** The coordinate that all items have and that varies most. */
function axisAlong(items: readonly Position[]) {
  const spread = (axis: "x_mm" | "y_mm") =>
    items.every((item) => item[axis] != null) ? span(rangeOf(items.map((item) => item[axis]))) : 0;
  const [x, y] = [spread("x_mm"), spread("y_mm")];
  if (x === 0 && y === 0) return undefined;
  return x >= y ? "x_mm" : "y_mm";
}
