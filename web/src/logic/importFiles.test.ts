import fc from "fast-check";
import { expect, test } from "vitest";
import { addFiles, assignRole, type ChosenFile, guessKind, planFiles, suggestedName } from "./importFiles";
import { fileRows } from "./importRows";

const chosen = (...paths: string[]): ChosenFile[] => paths.map((path) => ({ path }));
const roles = (files: ChosenFile[]) => planFiles(files, "porosity").map(({ role }) => role);

test("a wall's folder is split into frames, tables and hidden files", () => {
  const paths = ["wall/.DS_Store", "wall/frames/Frame_1", "wall/labels.csv", "wall/simulation.csv"];
  expect(roles(chosen(...paths))).toEqual(["unused", "data", "labels", "simulation"]);
  expect([guessKind(paths), suggestedName(paths)]).toEqual(["porosity", "wall"]);
});

test("a parameter workbook makes an archive a job, and a lone archive could be either kind", () => {
  const paths = ["Parameters.xlsx", "job.tar.gz"];
  expect([guessKind(paths), suggestedName(paths)]).toEqual(["emission", "job"]);
  expect(guessKind(["frames.zip"])).toBeUndefined();
  expect(guessKind(["Packet data for layer 1, laser 1.txt"])).toBe("emission");
});

test("a file whose name does not settle its role is left to the service", () => {
  expect(roles(chosen("labels.csv", "labels-old.csv"))).toEqual(["data", "data"]);
  expect(roles(chosen("budget.xlsx", "unlabelled_7.csv", "parameters.csv"))).toEqual([
    "data",
    "data",
    "data",
  ]);
});

test("a table's role belongs to the file that was given it last", () => {
  const first = assignRole(chosen("labels.csv", "a.csv", "b.csv"), "a.csv", "labels");
  expect(roles(first)).toEqual(["data", "labels", "data"]);
  expect(roles(assignRole(first, "b.csv", "labels"))).toEqual(["data", "data", "labels"]);
});

test("a file that is chosen again replaces itself, and keeps its role", () => {
  const before = assignRole(chosen("wall/ct.csv"), "wall/ct.csv", "labels");
  const expected = { files: before, replaced: ["wall/ct.csv"] };
  expect(addFiles(before, chosen("wall/ct.csv"))).toEqual(expected);
  expect(addFiles(before, chosen("ct.csv"), ["wall/ct.csv"])).toEqual(expected);
  expect(addFiles(before, chosen("ct.csv")).files).toHaveLength(2);
});

test("every chosen file is either sent or has a reason", () => {
  const names = ["labels.csv", "a/labels.csv", "x.xlsx", ".git/a", "parameters.csv", "fea.csv", "1.png"];
  fc.assert(
    fc.property(fc.subarray(names), fc.constantFrom("porosity", "emission"), (paths, kind) => {
      const planned = planFiles(chosen(...paths), kind);
      expect(planned.map(({ path }) => path)).toEqual(paths);
      expect(planned.filter(({ role, reason }) => role === "unused" && !reason)).toEqual([]);
    }),
  );
});

test("the list has the service's findings, with the files that need a look first", () => {
  const files = chosen("1.csv", "2.csv", "notes.xlsx", "wall.zip");
  const rows = fileRows({
    planned: planFiles(files, "porosity"),
    checked: [...files, ...chosen("removed.xlsx")],
    reported: [
      { name: "notes.xlsx", role: null, reason: "no table" },
      { name: "removed.xlsx", role: null, reason: "no table" },
      { name: "wall/ct.csv", role: "labels", reason: "the only one" },
    ],
    faultyPaths: ["2.csv"],
  });
  expect(rows.map(({ path, role, isChosen }) => [path, role, isChosen])).toEqual([
    ["2.csv", "data", true],
    ["wall/ct.csv", "labels", false],
    ["notes.xlsx", "unused", true],
    ["1.csv", "data", true],
    ["wall.zip", "data", true],
  ]);
});
