import { expect, test } from "vitest";
import {
  NO_PORE_OPTIONS,
  poreFailureInFormWords,
  type PoreOptions,
  poreQuery,
  validatePoreOptions,
} from "./poreOptions";

const withName = (change: Partial<PoreOptions>) => ({ ...NO_PORE_OPTIONS, name: "ct", ...change });

test("empty fields are left out, and a decimal comma does not split a number", () => {
  expect(poreQuery(withName({ offset: ["1,5", "", "-2"], max_unmatched_percent: "0" }))).toEqual({
    offset_mm: "1.5,0,-2",
    max_unmatched_share: 0,
  });
  expect(poreQuery(withName({ max_unmatched_percent: "80" })).max_unmatched_share).toBe(0.8);
});

test("half a scanned volume, a word and a name of dots are mistakes", () => {
  expect(validatePoreOptions(withName({}))).toBeUndefined();
  expect(validatePoreOptions(withName({ scannedFrom: ["0", "0", "0"] }))).toMatch(/six numbers/);
  expect(validatePoreOptions(withName({ rotation: ["", "", "left"] }))).toMatch(/not a number/);
  expect(validatePoreOptions(withName({ name: ".." }))).toMatch(/name/);
});

test("a failure names the form's fields", () => {
  const failure = poreFailureInFormWords({
    code: "too_large",
    field: "radius_mm",
    detail: "raise min_size_mm, or use --column x=HEADING",
  });
  expect(failure.field).toBe("Radius (mm)");
  expect(failure.detail).toBe("raise “Least size (mm)”, or use x=HEADING in “Column roles”");
});

test("the file's own headings stay as they are", () => {
  const reworded = (detail: string) => poreFailureInFormWords({ code: "invalid_request", detail }).detail;
  expect(reworded('the headings are "5\\" pipe", "radius_mm"; raise min_size_mm')).toBe(
    'the headings are "5\\" pipe", "radius_mm"; raise “Least size (mm)”',
  );
  expect(reworded('give --column "ignore=offset_mm"')).toBe('give "ignore=offset_mm" in “Column roles”');
});
