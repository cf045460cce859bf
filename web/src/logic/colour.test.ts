import fc from "fast-check";
import { expect, test } from "vitest";
import { colourOf, paint, PALETTES, strokeOf } from "./colour";

const brightness = (hex: string) =>
  [0.2126, 0.7152, 0.0722].reduce(
    (sum, weight, index) =>
      sum + weight * (parseInt(hex.slice(1 + 2 * index, 3 + 2 * index), 16) / 255) ** 2.2,
    0,
  );

test.each(["inferno", "viridis"] as const)("%s grows brighter, so it reads without hue", (ramp) => {
  const levels = Array.from({ length: 21 }, (_, step) =>
    brightness(colourOf(step, { ramp, range: [0, 20] })),
  );
  expect(levels).toEqual(levels.toSorted((a, b) => a - b));
});

test("any value on any range has a colour", () => {
  fc.assert(
    fc.property(fc.double(), fc.double(), fc.double(), (value, low, high) => {
      expect(colourOf(value, { ramp: "viridis", range: [low, high] })).toMatch(/^#[0-9a-f]{6}$/);
    }),
  );
});

test("invalid pixels stay transparent", () => {
  const image = paint([[0, 1000, 2000]], { ramp: "inferno", range: [1000, 2000] });
  expect([image[3], image[7]]).toEqual([0, 255]);
  expect([...image.slice(8)]).toEqual([252, 255, 164, 255]);
});

test("24 lines all look different", () => {
  expect(
    new Set(Array.from({ length: 24 }, (_, index) => JSON.stringify(strokeOf(PALETTES.dark, index)))).size,
  ).toBe(24);
});
