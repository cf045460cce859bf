import { expect, test } from "vitest";
import { addFiles, guessKind, suggestedName } from "./importFiles";

const dropped = (...paths: string[]) =>
  addFiles(
    { data: [], tables: {} },
    paths.map((path) => ({ path })),
  );

test("a wall's folder is split into frames and tables", () => {
  const files = dropped(
    "wall/frames/Frame_1",
    "wall/frames/t0p0_layer1.csv",
    "wall/labels.csv",
    "wall/simulation.csv",
    "wall/.DS_Store",
  );
  expect(files.data.map(({ path }) => path)).toEqual(["wall/frames/Frame_1", "wall/frames/t0p0_layer1.csv"]);
  expect(files.tables).toEqual({
    labels: { path: "wall/labels.csv" },
    simulation: { path: "wall/simulation.csv" },
  });
  expect([guessKind(files), suggestedName(files)]).toEqual(["porosity", "wall"]);
});

test("a parameter workbook is not taken for labels", () => {
  const files = dropped("job.tar.gz", "Parameters.xlsx");
  expect([guessKind(files), suggestedName(files), Object.keys(files.tables)]).toEqual([
    "emission",
    "job",
    ["parameters"],
  ]);
});

test("a lone archive could be either kind, and counts once when dropped twice", () => {
  const files = addFiles(dropped("frames.zip"), [{ path: "frames.zip" }]);
  expect([guessKind(files), files.data.length]).toEqual([undefined, 1]);
});
