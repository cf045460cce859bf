import fc from "fast-check";
import { expect, test } from "vitest";
import { address, withQueryChanges } from "./address";

test("any name and any value survive the trip through an address", () => {
  const text = fc.string({ minLength: 1, unit: "grapheme" });
  fc.assert(
    fc.property(text, fc.array(text), (name, values) => {
      const [path = "", query] = address(["datasets", name], { filter: values }).split("?");
      expect(path.split("/").map(decodeURIComponent)).toEqual(["", "datasets", name]);
      expect(new URLSearchParams(query).getAll("filter")).toEqual(values);
    }),
  );
});

test("a change keeps the other keys, and zero is a value", () => {
  expect(withQueryChanges("?process=demo&layer=3&log=true", { layer: null, log: false, threshold: 0 })).toBe(
    "?process=demo&threshold=0",
  );
});
