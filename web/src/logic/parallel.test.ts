import fc from "fast-check";
import { expect, test } from "vitest";
import { axisOf } from "./parallel";

test("every value lies on its axis, in its order", () => {
  fc.assert(
    fc.property(fc.array(fc.double({ min: -1e12, max: 1e12, noNaN: true }), { minLength: 1 }), (values) => {
      const positions = axisOf(values.toSorted((a, b) => a - b)).positions.map(Number);
      expect(positions.every((position) => position >= 0 && position <= 1)).toBe(true);
      expect(positions).toEqual(positions.toSorted((a, b) => a - b));
    }),
  );
});

test("parameters that span decades get a logarithmic axis", () => {
  expect(axisOf(["0.001", "0.01", "0.1"]).positions).toEqual([0, 0.5, 1]);
});

test("NaN and absent values have no place, and do not turn numbers into names", () => {
  expect(axisOf([0, "NaN", 1, undefined, 4, "Infinity"]).positions).toEqual([
    0,
    undefined,
    0.25,
    undefined,
    1,
    undefined,
  ]);
});

test("names are spread evenly", () => {
  expect(axisOf(["mlp", "lstm", "cnn1d", "lstm"]).positions).toEqual([1, 0.5, 0, 0.5]);
});
