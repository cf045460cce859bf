import { expect, test } from "vitest";
import { buildsOf, withMentions } from "./builds";

const timeAt = (hour: number) => `2030-01-01T0${hour}:00:00Z`;
const mention = (job: string | null, hour: number) => ({ job, created_at: timeAt(hour) });

test("the build that began last comes first, with its newest stream", () => {
  const streams = [
    { name: "a", settings: { job: "J1" }, created_at: timeAt(1) },
    { name: "again", settings: { job: "J1" }, created_at: timeAt(3) },
    { name: "b", settings: {}, created_at: timeAt(2) },
  ];
  const mentions = [mention(null, 5), mention("J1", 4), mention("b", 2), mention("J1", 1), mention("J0", 0)];
  const builds = buildsOf(withMentions(new Map(), mentions), streams);
  expect(builds.map(({ job, dataset }) => [job, dataset?.name])).toEqual([
    ["b", "b"],
    ["J1", "again"],
    ["J0", undefined],
  ]);
});

test("later frames neither reorder the jobs nor drop one", () => {
  const known = withMentions(new Map(), [mention("A", 1), mention("B", 2)]);
  expect(withMentions(known, [mention("A", 3)])).toBe(known);
});
