import { expect, test } from "vitest";
import { mistakeIn, numberOf } from "./numbers";

test("a decimal comma reads like a point", () => {
  const typed = ["0,3", "0.3", " ,3", "0,300", "3e-1"];
  expect(typed.map(numberOf)).toEqual([0.3, 0.3, 0.3, 0.3, 0.3]);
  expect(numberOf(" ")).toBeUndefined();
});

test("what is not plainly one number is a mistake", () => {
  for (const typed of ["1,250", "0.3e", "1 000", "0x10", "1.2,3"]) {
    expect(numberOf(typed)).toBeNaN();
    expect(mistakeIn(typed)).toBeDefined();
  }
  expect(mistakeIn("2,5", { whole: true })).toBe("Give a whole number.");
  expect(mistakeIn("-1", { min: 0 })).toBe("Give at least 0.");
  expect(mistakeIn("", { min: 1 })).toBeUndefined();
});
