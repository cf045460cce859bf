import { expect, test } from "vitest";
import { importFailureInFormWords, inImportFormWords } from "./importMessages";

test.each([
  ["give --sample-rate-hz, or --laser N", "give “Sample rate (Hz)”, or “Laser”"],
  ["choose with --labels FILE", "choose with the role “Label table” for a file"],
  ["must be above min_c", "must be above “Lowest level (°C)”"],
  ["name it with --column labels.frame=HEADING", "choose “Frame” under the correct heading"],
  [
    'give --column "parameters.hatch_mm=Hatsch" if so, and else --column "ignore=Hatsch"',
    "choose the role “Hatch” for the column “Hatsch” if so, and else “Ignore” for the column “Hatsch”",
  ],
  ['or give --column "labels.x_mm=X (UNIT)"', "or choose its unit under the column's heading"],
  ["the laser of frame_one.csv has power_w", "the laser of frame_one.csv has power_w"],
])("%s", (message, shown) => expect(inImportFormWords(message)).toBe(shown));

test("an error names the form's field, but a file's column stays as it is", () => {
  const failure = { code: "invalid_request", detail: "is wrong", field: "laser" } as const;
  expect(importFailureInFormWords(failure).field).toBe("Laser");
  expect(importFailureInFormWords({ ...failure, file: "a.csv" }).field).toBe("laser");
});

test("the file's own headings stay as they are", () => {
  const message = 'the heading "sample_rate_hz" is unknown; give --column "ignore=sample_rate_hz"';
  expect(inImportFormWords(message)).toBe(
    'the heading "sample_rate_hz" is unknown; choose “Ignore” for the column “sample_rate_hz”',
  );
});
