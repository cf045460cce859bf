import { expect, test } from "vitest";
import { editsFrom, overridesOf, searchSpace } from "./settings";

const preset = {
  seed: 0,
  "fit.learning_rate": 0.005,
  network: "lstm",
  activation: "relu",
  parts: [],
  weights: null,
};

test("only what differs from the preset is sent, in its own type", () => {
  const edits = {
    seed: "3",
    "fit.learning_rate": "5e-3",
    network: " mlp",
    activation: "",
    parts: '["1"]',
    gone: "1",
  };
  expect(overridesOf(preset, edits)).toEqual({ seed: 3, network: "mlp", activation: null, parts: ["1"] });
});

test("a run that kept its preset changes nothing when it is reused", () => {
  expect(
    overridesOf(preset, editsFrom({ seed: "0.0", network: "lstm", parts: "[]", weights: "null" })),
  ).toEqual({});
});

test("variations become a grid and ranges", () => {
  expect(
    searchSpace([
      { setting: "network", method: "grid", values: "lstm, mlp," },
      { setting: "fit.learning_rate", method: "log", values: "0.001, 0.02" },
    ]),
  ).toEqual({
    grid: { network: ["lstm", "mlp"] },
    random: { "fit.learning_rate": { min: 0.001, max: 0.02, log: true } },
  });
  expect(() => searchSpace([{ setting: "window", method: "uniform", values: "5" }])).toThrow("window");
});
