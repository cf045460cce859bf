import fc from "fast-check";
import { expect, test } from "vitest";
import { linearScale, nearestIndex, neighbourIndex, rangeOf, stretches } from "./scale";

test("a range holds the finite values and ignores the rest", () => {
  expect(rangeOf([NaN, 3, null, -Infinity, -2, undefined])).toEqual([-2, 3]);
  expect(rangeOf([NaN])).toEqual([0, 1]);
});

test("a scale and its inverse cancel, upside down too", () => {
  const number = fc.double({ min: -1e4, max: 1e4, noNaN: true });
  fc.assert(
    fc.property(number, fc.integer({ min: 1, max: 1e4 }), number, (low, length, value) => {
      const scale = linearScale([low, low + length], [400, 8]);
      expect(scale.invert(scale(value))).toBeCloseTo(value, 6);
    }),
  );
});

// Two layers, of which the upper is shifted a little.
const points = [0, 2, 4].flatMap((x) => [
  { x, y: 1 },
  { x: x + 0.3, y: 2 },
]);
const cell = { x: 2, y: 1 };

test("arrows keep to their row or column, and stop at the edge", () => {
  const from = points[2]!;
  expect(points[neighbourIndex(points, from, { x: 1, y: 0 }, cell)]).toEqual({ x: 4, y: 1 });
  expect(points[neighbourIndex(points, from, { x: 0, y: 1 }, cell)]).toEqual({ x: 2.3, y: 2 });
  expect(neighbourIndex(points, from, { x: 0, y: -1 }, cell)).toBe(-1);
  expect(neighbourIndex(points, points[4]!, { x: 1, y: 0 }, cell)).toBe(-1);
});

test("the pointer finds only what is within reach", () => {
  expect(nearestIndex(points, { x: 1.9, y: 1.2 }, { x: 1, y: 0.5 })).toBe(2);
  expect(nearestIndex(points, { x: 9, y: 1 }, { x: 1, y: 0.5 })).toBe(-1);
});

test("stretches reach both ends", () => {
  expect(stretches([true, true, false, true])).toEqual([
    [0, 1],
    [3, 3],
  ]);
});
