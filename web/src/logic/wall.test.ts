import fc from "fast-check";
import { expect, test } from "vitest";
import { layOutWall } from "./wall";

test("a wall runs along the coordinate that varies, in steps of its frames", () => {
  const wall = layOutWall([1, 2].flatMap((layer) => [4, 0, 2, 10].map((y_mm) => ({ layer, x_mm: 0, y_mm }))));
  expect(wall.xLabel).toContain("y (mm)");
  expect(wall.cell).toEqual({ x: 2, y: 1 });
});

test("without positions, frames stand in their order", () => {
  const { cells } = layOutWall([{ layer: 3 }, { layer: 4, y_mm: 7 }, { layer: 3 }]);
  expect(cells.map(({ x, y }) => [x, y])).toEqual([
    [1, 3],
    [2, 3],
    [1, 4],
  ]);
});

test("every frame is on the map or counted as missing from it", () => {
  const maybe = fc.option(fc.integer({ min: -5, max: 5 }));
  fc.assert(
    fc.property(fc.array(fc.record({ layer: maybe, x_mm: maybe, y_mm: maybe })), (frames) => {
      const { cells, cell, unplaced } = layOutWall(frames);
      expect(cells.length + unplaced).toBe(frames.length);
      expect(cells.every(({ x, y }) => Number.isFinite(x + y))).toBe(true);
      expect(cell.x).toBeGreaterThan(0);
    }),
  );
});
