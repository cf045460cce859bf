import { expect, test } from "vitest";
import { alarmedStretches, describeExtent } from "./alarms";

const hot = { kind: "hot", cause: "local", section: 1, cleared_section: 3, ewma: 290, limit: 270 } as const;
const few = {
  kind: "sensor",
  cause: "few_readings",
  section: 4,
  cleared_section: 4,
  ewma: 4,
  limit: 7,
} as const;

test("an extent leaves out the section that cleared the alarm", () => {
  expect(describeExtent(hot)).toBe("1 to 2");
  expect(describeExtent({ ...hot, cleared_section: 2 })).toBe("1");
  expect(describeExtent({ ...hot, cleared_section: null })).toBe("Standing since 1");
  expect(describeExtent(few)).toBe("4 of 7 came");
});

test("each kind has its own stretches, with those that the layer's end raised", () => {
  const sections = [null, "hot", "hot", null].map((kind) => ({ alarm_kind: kind as "hot" | null }));
  const drift = { ...hot, kind: "cold", cause: "drift", section: 0, cleared_section: 4 } as const;
  const rangesOf = (...given: Parameters<typeof alarmedStretches>) =>
    Object.fromEntries(alarmedStretches(...given).map(({ kind, ranges }) => [kind, ranges]));
  expect(rangesOf(sections, [hot, drift], 4)).toEqual({
    hot: [[1, 2]],
    cold: [
      [0, 0],
      [3, 3],
    ],
    sensor: [],
  });
  expect(rangesOf(sections, [hot, few], 7)).toEqual({ hot: [[1, 2]], cold: [], sensor: [[4, 6]] });
  const weakened = { ...drift, kind: "sensor", cause: "weakened" } as const;
  expect(rangesOf(sections, [hot, weakened], 4)).toEqual({ hot: [], cold: [], sensor: [[0, 3]] });
});
