import { expect, test } from "vitest";
import { buildsOf } from "./builds";

const at = (hour: number) => `2030-01-01T0${hour}:00:00Z`;

test("streams and verdicts of one job are one build, and the latest comes first", () => {
  const datasets = [
    { name: "a", settings: { job: "J1" }, streamed: true, created_at: at(1) },
    { name: "b", settings: {}, streamed: true, created_at: at(2) },
    { name: "imported", settings: {}, streamed: false, created_at: at(9) },
  ];
  const verdicts = [
    { job: null, created_at: at(5) },
    { job: "J1", created_at: at(4) },
    { job: "J0", created_at: at(0) },
  ];
  expect(buildsOf(datasets, verdicts).map(({ job, dataset }) => [job, dataset?.name])).toEqual([
    ["J1", "a"],
    ["b", "b"],
    ["J0", undefined],
  ]);
});

test("a dataset to which nothing could be sent is a build too", () => {
  const datasets = ["failed", "empty"].map((name) => ({
    name,
    settings: {},
    streamed: false,
    created_at: at(1),
  }));
  expect(buildsOf(datasets, [], ["failed"]).map(({ job }) => job)).toEqual(["failed"]);
});
