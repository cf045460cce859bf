import { expect, test } from "vitest";
import { parseNumber, validateNumber } from "./numbers";

test("a decimal comma reads like a point", () => {
  const typed = ["0,3", "0.3", " ,3", "0,300", "3e-1"];
  expect(typed.map(parseNumber)).toEqual([0.3, 0.3, 0.3, 0.3, 0.3]);
  expect(parseNumber(" ")).toBeUndefined();
});

test("what is not plainly one number is a mistake", () => {
  for (const typed of ["1,250", "0.3e", "1 000", "0x10", "1.2,3"]) {
    expect(parseNumber(typed)).toBeNaN();
    expect(validateNumber(typed)).toBeDefined();
  }
  expect(validateNumber("2,5", { whole: true })).toBe("Give a whole number.");
  expect(validateNumber("-1", { min: 0 })).toBe("Give at least 0.");
  expect(validateNumber("", { min: 1 })).toBeUndefined();
});
