import { expect, test } from "vitest";
import { kindOf, suggestedName, take } from "./intake";

const dropped = (...paths: string[]) =>
  take(
    { data: [], tables: {} },
    paths.map((path) => ({ path })),
  );

test("a wall's folder is split into frames and tables", () => {
  const intake = dropped(
    "wall/frames/Frame_1",
    "wall/frames/t0p0_layer1.csv",
    "wall/labels.csv",
    "wall/simulation.csv",
    "wall/.DS_Store",
  );
  expect(intake.data.map(({ path }) => path)).toEqual(["wall/frames/Frame_1", "wall/frames/t0p0_layer1.csv"]);
  expect(intake.tables).toEqual({
    labels: { path: "wall/labels.csv" },
    simulation: { path: "wall/simulation.csv" },
  });
  expect([kindOf(intake), suggestedName(intake)]).toEqual(["porosity", "wall"]);
});

test("a parameter workbook is not taken for labels", () => {
  const intake = dropped("job.tar.gz", "Parameters.xlsx");
  expect([kindOf(intake), suggestedName(intake), Object.keys(intake.tables)]).toEqual([
    "emission",
    "job",
    ["parameters"],
  ]);
});

test("a lone archive could be either kind, and counts once when dropped twice", () => {
  const intake = take(dropped("frames.zip"), [{ path: "frames.zip" }]);
  expect([kindOf(intake), intake.data.length]).toEqual([undefined, 1]);
});
