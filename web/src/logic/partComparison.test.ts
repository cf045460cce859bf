import { expect, test } from "vitest";
import { afterSwitch, namesAnotherPart } from "./partComparison";

test("a switch to the compared sibling swaps the two, and any other keeps the comparison", () => {
  expect(afterSwitch({ against_part: "2" }, "1", "2")).toEqual({ against_part: "1" });
  expect(afterSwitch({ against_part: "2" }, "1", "3")).toEqual({ against_part: "2" });
  expect(afterSwitch({}, "1", "2")).toEqual({});
  const elsewhere = { against_dataset: "other", against_part: "2" };
  expect(afterSwitch(elsewhere, "1", "2")).toEqual(elsewhere);
});

test("a part is no other part than itself, however it is named", () => {
  const own = { name: "cube", part: "1" };
  expect(namesAnotherPart(own, {})).toBe(false);
  expect(namesAnotherPart(own, { against_part: "1" })).toBe(false);
  expect(namesAnotherPart(own, { against_dataset: "cube" })).toBe(false);
  expect(namesAnotherPart(own, { against_part: "2" })).toBe(true);
  expect(namesAnotherPart(own, { against_dataset: "other", against_part: "1" })).toBe(true);
});
