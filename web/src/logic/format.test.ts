import fc from "fast-check";
import { expect, test } from "vitest";
import {
  agreeing,
  compareValues,
  formatBytes,
  formatDuration,
  formatMeasureName,
  formatNumber,
  formatPercent,
  formatScore,
  formatSpan,
  plural,
} from "./format";

test("a figure reads back to four significant digits, or three when it has an exponent", () => {
  fc.assert(
    fc.property(fc.double({ min: -1e300, max: 1e300, noNaN: true }), (value) => {
      const text = formatNumber(value);
      const read = Number(text.replace("−", "-").replaceAll(",", ""));
      expect(Math.abs(read - value)).toBeLessThanOrEqual(
        Math.abs(value) * (text.includes("e") ? 5e-3 : 5e-4),
      );
    }),
  );
});

test("non-finite and absent values are told apart", () => {
  expect(["NaN", "Infinity", "-Infinity", null, -0].map(formatNumber)).toEqual(["NaN", "∞", "−∞", "–", "0"]);
  expect(formatPercent(NaN)).toBe("–");
});

test("scores line up, and counts stay whole", () => {
  expect([3.49, 0.9, 5, 1234.5, "NaN"].map(formatScore)).toEqual(["3.490", "0.9000", "5", "1,235", "NaN"]);
});

test("sizes and durations take the unit that suits them", () => {
  expect([0, 999, 1000, 537e6].map(formatBytes)).toEqual(["0 B", "999 B", "1.0 kB", "537.0 MB"]);
  expect([0.04, 59.6, 3725].map(formatDuration)).toEqual(["0.0 s", "1 min 0 s", "1 h 2 min"]);
});

test("a name's suffix becomes its unit", () => {
  expect(["peak_c", "area_px", "extent_100_c_below_melting"].map(formatMeasureName)).toEqual([
    "Peak (°C)",
    "Area (px²)",
    "Extent 100 °C below melting",
  ]);
});

test("values are ordered as numbers, with text after them", () => {
  const ordered = ["-3", "1e-5", "0.05", "0.1", "8", "128", "auto", "v2", "v10"];
  expect(ordered.toReversed().sort(compareValues)).toEqual(ordered);
});

test("a count of one is singular, and a range of one value is that value", () => {
  const sentence = (count: number) => `${plural(count, "frame")} ${agreeing(count, "has", "have")}`;
  expect([0, 1, 1000].map(sentence)).toEqual(["0 frames have", "1 frame has", "1,000 frames have"]);
  expect([formatSpan("150", "150"), formatSpan("135", "150")]).toEqual(["150", "135 to 150"]);
});
