import { expect, test } from "vitest";
import { changedSettings, settingTexts, validateSettings } from "./processSettings";

const steel = settingTexts({
  melting_isotherm_c: 1400,
  temperature_scale: { min_c: 900, max_c: 2000 },
  rotation_deg: 0,
  keep_raw_days: 30,
});

test("only what was changed is sent, and an emptied setting is removed", () => {
  expect(changedSettings(steel, steel)).toEqual({});
  expect(changedSettings(steel, { ...steel, keep_raw_days: "" })).toEqual({ keep_raw_days: null });
  expect(changedSettings(steel, { ...steel, min_c: "", max_c: "" })).toEqual({ temperature_scale: null });
  expect(changedSettings(steel, { ...steel, min_c: "" })).toEqual({
    temperature_scale: { min_c: 0, max_c: 2000 },
  });
});

test("an empty isotherm and half a scale are mistakes", () => {
  expect(validateSettings(steel)).toEqual([]);
  expect(validateSettings({ ...steel, melting_isotherm_c: "", max_c: "" })).toHaveLength(2);
  expect(validateSettings({ ...steel, max_c: "900" })).toHaveLength(1);
});
