import { expect, test } from "vitest";
import { ctResultText, draftOf, labelChange } from "./labels";

const pore = { label: "bad", pore_size_mm: 0.123456 } as const;

test("an untouched form changes nothing, although it rounds the size", () => {
  expect(draftOf(pore).size).toBe("0.1235");
  expect(labelChange(pore, draftOf(pore))).toBeUndefined();
  expect(labelChange({}, draftOf({}))).toBeUndefined();
});

test("an emptied size is cleared", () => {
  expect(labelChange(pore, { label: "bad", size: " " })).toEqual({ label: "bad", pore_size_mm: null });
  expect(labelChange({}, { label: "bad", size: "" })).toEqual({ label: "bad" });
});

test("only a pore has a size", () => {
  expect(labelChange({}, { label: "bad", size: "0.3" })).toEqual({ label: "bad", pore_size_mm: 0.3 });
  expect(labelChange(pore, { label: "good", size: "0.3" })).toEqual({ label: "good" });
  expect(labelChange(pore, { label: "", size: "" })).toEqual({ label: null });
  expect(ctResultText(pore)).toBe("CT: pore of 0.1235 mm");
});
