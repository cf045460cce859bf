import { expect, test } from "vitest";
import { hasPermission, requirementOf } from "./roles";

test("roles are no ladder", () => {
  expect(hasPermission("ingest", "review")).toBe(false);
  expect(hasPermission("train", "review")).toBe(false);
  expect(hasPermission("review", "ingest")).toBe(false);
  expect(hasPermission("submit", "review")).toBe(true);
  expect(hasPermission("submit", "admin")).toBe(false);
  expect(hasPermission("read", "upload")).toBe(false);
});

test("a requirement names every role that will do", () => {
  expect(requirementOf("review")).toBe("This needs a key with the role review, submit or admin");
});
