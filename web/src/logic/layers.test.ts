import { expect, test } from "vitest";
import { currentLayer, expectedBands, hasEndedLayerBelow } from "./layers";

const layer = (part: string, layer: number, sections = 10) => ({ part, layer, sections, ended: true });

test("the view follows the latest section, or else the highest layer", () => {
  const layers = [layer("1", 1), layer("1", 2), layer("2", 1), layer("2", 2)];
  expect(currentLayer(layers, { part: "1", layer: 1 })).toBe(layers[0]);
  expect(currentLayer(layers, { part: "1", layer: 3 })).toBe(layers[3]);
  expect(currentLayer(layers, undefined)).toBe(layers[3]);
  expect(currentLayer([], undefined)).toBeUndefined();
});

test("the view moves on to a layer without sections", () => {
  const layers = [layer("1", 1), layer("1", 2, 0)];
  expect(currentLayer(layers, { part: "1", layer: 1 })).toBe(layers[1]);
});

test("a preview needs an ended layer of the same part below, with sections", () => {
  const useless = [layer("2", 1), layer("1", 1, 0), { ...layer("1", 2), ended: false }, layer("1", 3)];
  expect(hasEndedLayerBelow(useless, { part: "1", layer: 3 })).toBe(false);
  expect(hasEndedLayerBelow(useless, { part: "1", layer: 4 })).toBe(true);
});

test("the preview gives the band only ahead of the beam", () => {
  const band = (mean: number) => ({ mean, low: mean - 1, high: mean + 1 });
  const sections = [{ expected: band(1) }, { expected: null }];
  expect(expectedBands(sections, [band(7), band(8), band(9)])).toEqual([band(1), null, band(9)]);
  expect(expectedBands(sections, [])).toEqual([band(1), null]);
});
