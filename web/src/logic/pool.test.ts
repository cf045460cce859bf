import { sum } from "d3-array";
import fc from "fast-check";
import { expect, test } from "vitest";
import { outlineOf, poolOf, validRange } from "./pool";

test("the pool is the largest region above the isotherm, joined at corners", () => {
  const rows = [
    [9, 0, 0, 9],
    [0, 0, 9, 5],
    [9, 0, 0, 9],
  ];
  expect(poolOf(rows, 5).toSorted()).toEqual([
    [2, 1],
    [3, 0],
    [3, 2],
  ]);
  expect(poolOf(rows, 9)).toEqual([]);
  expect(validRange(rows)).toEqual([5, 9]);
});

test("an outline encloses exactly its pool", () => {
  const grid = fc.array(fc.array(fc.nat(2), { minLength: 7, maxLength: 7 }), { minLength: 1, maxLength: 7 });
  fc.assert(
    fc.property(grid, (rows) => {
      const pool = poolOf(rows, 0.5);
      const upright = outlineOf(pool).filter(([x1, , x2]) => x1 === x2);
      // A pixel is inside if a ray from it to the left crosses the outline an odd number of times.
      const inside = (x: number, y: number) =>
        upright.filter(([edge, top]) => top === y && edge <= x).length % 2;
      expect(sum(rows.flatMap((row, y) => row.map((_, x) => inside(x, y))))).toBe(pool.length);
      expect(pool.every(([x, y]) => inside(x, y) && rows[y]![x]! > 0.5)).toBe(true);
    }),
  );
});
