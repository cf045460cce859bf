import { pairs, sum } from "d3-array";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { FramePrediction } from "../api/artifacts";
import { confusionMatrix, misclassifiedFrames, precisionByRecall, tradeOff, verdictAt } from "./threshold";

const share = fc.nat(10).map((tenths) => tenths / 10);
const frame: fc.Arbitrary<FramePrediction> = fc.record({
  dataset: fc.constant("wall"),
  name: fc.string(),
  layer: fc.constant(1),
  label: fc.constantFrom("good", "bad"),
  probability: fc.option(share),
  verdict: fc.constantFrom("good", "bad", "undecidable"),
});
const frames = fc.array(frame, { maxLength: 60, size: "max" });

test("a higher threshold trades false alarms for missed pores, and loses no pore from the count", () => {
  fc.assert(
    fc.property(frames, share, share, (frames, a, b) => {
      const low = tradeOff(confusionMatrix(frames, Math.min(a, b)));
      const high = tradeOff(confusionMatrix(frames, Math.max(a, b)));
      expect(high.falseAlarms).toBeLessThanOrEqual(low.falseAlarms);
      expect(high.missed).toBeGreaterThanOrEqual(low.missed);
      expect(high.found + high.missed).toBe(frames.filter(({ label }) => label === "bad").length);
    }),
  );
});

test("the frames shown as wrong are those that the matrix counts", () => {
  fc.assert(
    fc.property(frames, fc.option(share, { nil: undefined }), (frames, threshold) => {
      const { missed, falseAlarms } = tradeOff(confusionMatrix(frames, threshold));
      const labels = misclassifiedFrames(frames, threshold).map(({ label }) => label);
      expect(labels).toEqual([
        ...Array<string>(missed).fill("bad"),
        ...Array<string>(falseAlarms).fill("good"),
      ]);
    }),
  );
});

test("a probability at the threshold is bad, as in serving", () => {
  const frame: FramePrediction = {
    dataset: "",
    name: "",
    layer: 1,
    label: "bad",
    probability: 0.3,
    verdict: "good",
  };
  expect([verdictAt(frame, undefined), verdictAt(frame, 0.3), verdictAt(frame, 0.31)]).toEqual([
    "good",
    "bad",
    "good",
  ]);
  expect(verdictAt({ ...frame, verdict: "undecidable" }, 0)).toBe("undecidable");
});

test("the area under the steps is the average precision", () => {
  // Ranked pore, good, pore, good: (1 + 2/3) / 2.
  const curve = [
    [1, 0],
    [1, 1],
    [2, 1],
    [2, 2],
  ].map(([found = 0, false_alarms = 0]) => ({ found, false_alarms }));
  const { recall, precision } = precisionByRecall(curve);
  expect(sum(pairs(recall), ([from, to], index) => (to - from) * precision[index + 1]!)).toBeCloseTo(5 / 6);
  expect(precisionByRecall([{ found: 0, false_alarms: 3 }]).recall).toEqual([]);
});
