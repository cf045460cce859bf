/** Where a wall's frames, or their verdicts, go on a map. */
import { group, median, pairs, sort } from "d3-array";
import type { Position } from "../api/types";
import { type Point, rangeOf, span } from "./scale";

export interface WallLayout<T> {
  cells: (Point & { item: T })[];
  /** A cell's size, in the units of the axes. */
  cell: Point;
  /** The coordinate that the map has as x, if it has one. */
  axis?: "x_mm" | "y_mm";
  xLabel: string;
  yLabel: string;
  /** How many items have no layer, although others do. They are not on the map. */
  unplaced: number;
}

const ROW_LENGTH = 40;

/** For items without layers: rows of equal length, in the order of the items. */
function layOutInRows<T>(items: readonly T[]): WallLayout<T> {
  const cells = items.map((item, index) => ({
    item,
    x: (index % ROW_LENGTH) + 1,
    y: Math.floor(index / ROW_LENGTH) + 1,
  }));
  return {
    cells,
    cell: { x: 1, y: 1 },
    xLabel: `Frame in its row of ${ROW_LENGTH} (no layers are known)`,
    yLabel: "Row",
    unplaced: 0,
  };
}

/** The median distance between neighbours in a layer, or 1 if there are none. */
function medianSpacing(layers: Point[][]): number {
  const gaps = layers.flatMap((layer) => {
    const positions = sort(layer.map(({ x }) => x));
    return pairs(positions, (a, b) => b - a);
  });
  return median(gaps.filter((gap) => gap > 0)) ?? 1;
}

/**
 * Puts each item at its layer (y) and at its position along the wall (x), or else its number in the layer.
 */
export function layOutWall<T extends Position>(items: readonly T[]): WallLayout<T> {
  const placed = items.filter((item) => item.layer != null);
  if (placed.length === 0) return layOutInRows(items);

  const axis = axisAlong(placed);
  const byLayer = group(placed, (item) => item.layer!);
  const layers = [...byLayer].map(([layer, layerItems]) =>
    layerItems.map((item, index) => ({ item, x: axis ? item[axis]! : index + 1, y: layer })),
  );
  return {
    cells: layers.flat(),
    cell: { x: medianSpacing(layers), y: 1 },
    axis,
    xLabel: axis ? `Position along the wall, ${axis.charAt(0)} (mm)` : "Frame in its layer",
    yLabel: "Layer",
    unplaced: items.length - placed.length,
  };
}

/** The coordinate that all items have and that varies most. */
function axisAlong(items: readonly Position[]) {
  const spread = (axis: "x_mm" | "y_mm") => {
    const positions = items.map((item) => item[axis]);
    return positions.every((position) => position != null) ? span(rangeOf(positions)) : 0;
  };
  const x = spread("x_mm");
  const y = spread("y_mm");
  if (x === 0 && y === 0) return undefined;
  return x >= y ? "x_mm" : "y_mm";
}
