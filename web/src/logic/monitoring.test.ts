import fc from "fast-check";
import { expect, test } from "vitest";
import type { Monitoring } from "../api/types";
import { countByCompleteness, coverageSpans, layerStatus, monitoredSpans } from "./monitoring";

const FULL: Monitoring = { by: "model", model_version: 1, reason: null };
const PARTIAL: Monitoring = { by: "history", reason: "the process has no emission champion" };
const NONE: Monitoring = { by: "none", reason: "there is no layer below to compare it with" };

const layer = (layer: number, monitoring: Monitoring | null) => ({
  part: "1",
  layer,
  sections: 10,
  ended: true,
  monitoring,
});

test("a layer that nothing monitored is never in control", () => {
  const kind = fc.constantFrom("hot" as const, "cold" as const, "sensor" as const);
  const section = fc.record({ alarm_kind: fc.option(kind), score: fc.option(fc.double()) });
  fc.assert(
    fc.property(
      fc.record({ monitoring: fc.constantFrom(NONE, null), ended: fc.boolean() }),
      fc.option(section, { nil: undefined }),
      fc.array(fc.record({ kind })),
      (summary, last, alarms) => layerStatus(summary, last, alarms, true) !== "in_control",
    ),
  );
});

test("being in control takes a section that was scored", () => {
  const open = { monitoring: PARTIAL, ended: false };
  expect(layerStatus(open, { score: 0.2 }, [], true)).toBe("in_control");
  expect(layerStatus(open, { score: null }, [], true)).toBe("partly_monitored");
  expect(layerStatus(open, undefined, [], true)).toBe("no_readings");
  expect(layerStatus(open, { score: -1.4, alarm_kind: "cold" }, [], true)).toBe("cold");
});

test("a stream that has fallen silent in the middle of a layer is not in control", () => {
  expect(layerStatus({ monitoring: FULL, ended: false }, { score: 0.2 }, [], false)).toBe("silent");
  expect(layerStatus({ monitoring: FULL, ended: true }, { score: 0.2 }, [], false)).toBe("in_control");
});

test("an ended layer is judged by all its alarms, and a sensor fault comes first", () => {
  const last = { score: 0.2 };
  expect(layerStatus({ monitoring: FULL, ended: false }, last, [{ kind: "hot" }], true)).toBe("in_control");
  expect(layerStatus(layer(5, FULL), last, [{ kind: "hot" }], true)).toBe("hot");
  expect(layerStatus(layer(5, FULL), last, [{ kind: "sensor" }, { kind: "cold" }], true)).toBe("sensor");
  expect(layerStatus(layer(5, FULL), last, undefined, true)).toBe("unknown");
});

test("live layers are counted, and joined into spans without bridging a gap", () => {
  const layers = [
    layer(1, null),
    layer(2, NONE),
    layer(3, PARTIAL),
    ...[4, 5, 7].map((index) => layer(index, FULL)),
  ];
  expect(countByCompleteness(layers)).toEqual({ full: 3, partial: 1, none: 1 });
  expect(monitoredSpans(layers).map(({ first, last }) => [first, last])).toEqual([
    [2, 2],
    [3, 3],
    [4, 5],
    [7, 7],
  ]);
});

test("a span of coverage ends at a gap, at another coverage and at another dataset", () => {
  const monitoring = { by: "history" } as const;
  const covered = (layer: number, dataset = "a", coverage: "monitored" | "deleted" = "monitored") => ({
    layer,
    dataset,
    coverage,
    monitoring,
  });
  const layers = [covered(1), covered(1, "b"), covered(2), covered(3, "a", "deleted"), covered(3, "b")];
  const spans = coverageSpans(layers).map(({ dataset, first, last }) => `${dataset} ${first}-${last}`);
  expect(spans).toEqual(["a 1-2", "b 1-1", "a 3-3", "b 3-3"]);
});
