import fc from "fast-check";
import { expect, test } from "vitest";
import { alignCurves, isolatedIndices } from "./curves";

const point = fc.record({
  step: fc.nat(12),
  timestamp_ms: fc.constant(0),
  value: fc.oneof(fc.integer(), fc.constantFrom("NaN", "Infinity", "-Infinity")),
});
const history = fc.array(point).map((points) => points.toSorted((a, b) => a.step - b.step));

test("aligning keeps every point at its step, so no spike is lost, and no non-finite value reaches a chart", () => {
  fc.assert(
    fc.property(fc.array(history, { maxLength: 4 }), (histories) => {
      const { steps, curves, nonFiniteSteps } = alignCurves(histories);
      expect(steps).toEqual(steps.toSorted((a, b) => a - b));
      histories.forEach((points, run) => {
        const drawn = curves[run]!.flatMap((value, index) =>
          value === undefined ? [] : [[steps[index], value]],
        );
        expect(drawn).toEqual(
          points.map(({ step, value }) => [step, typeof value === "number" ? value : null]),
        );
      });
      expect(new Set(nonFiniteSteps)).toEqual(
        new Set(
          histories
            .flat()
            .filter(({ value }) => typeof value === "string")
            .map(({ step }) => step),
        ),
      );
    }),
  );
});

test("a value between two gaps gets a dot", () => {
  expect(isolatedIndices([1, null, 2, undefined, 3, null, undefined, 4])).toEqual([0, 7]);
});
