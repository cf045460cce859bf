import { expect, test } from "vitest";
import { bestRows } from "./tables";

test("the best is marked by each column's own direction, with ties as they read", () => {
  const columns = [
    { title: "RMSE", decimals: 2, better: "lower" as const },
    { title: "PR-AUC", decimals: 2, better: "higher" as const },
    { title: "Seconds" },
    { title: "Missed", better: "lower" as const },
  ];
  const rows = [
    [3.251, null, 1, 0],
    [3.249, 0.7, 2, 0],
    [4, 0.9, 3, 0],
    ["failed", 0.8, 4, null],
  ].map((cells) => ({ cells, runs: [] }));
  expect(bestRows({ columns, rows }).map((best) => [...best])).toEqual([[0, 1], [2], [], []]);
});
