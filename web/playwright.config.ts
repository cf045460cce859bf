import { defineConfig } from "@playwright/test";
import { launchOptions } from "./e2e/support/browser";

export default defineConfig({
  testDir: "e2e",
  // Training takes all cores, so tests side by side would only slow each other down.
  workers: 1,
  forbidOnly: !!process.env.CI,
  // These only end a test that hangs. Nothing asserts how long a step takes.
  timeout: 300_000,
  expect: { timeout: 60_000 },
  reporter: "list",
  use: {
    launchOptions,
    viewport: { width: 1440, height: 900 },
    actionTimeout: 60_000,
    screenshot: "only-on-failure",
  },
});
