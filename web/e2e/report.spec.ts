import { readFile } from "node:fs/promises";
import type { Page } from "@playwright/test";
import { test } from "./support/seeded";
import { checkAccessibility, button, card, expect, link, tile } from "./support/test";

const openReport = (page: Page, job: string) => page.goto(`/#/monitor/parts/1?process=default&job=${job}`);
const evaluation = (page: Page) => card(page, "Result").locator(".badge");

/** Replaces the browser's print dialog with a list of the results that it would have printed. */
async function recordPrints(page: Page) {
  const printed: string[] = [];
  await page.exposeFunction("recordPrint", (result: string) => printed.push(result));
  await page.addInitScript(`
    window.print = () => recordPrint(document.querySelector(".report:not(.screen-only) .badge")?.textContent);
  `);
  return printed;
}

test("an open report follows a rejection", async ({ page, shopFloor }) => {
  const verdict = await shopFloor.send("good", "job=follow&part=1&layer=1");
  await shopFloor.close("follow", "1", 1);
  await openReport(page, "follow");
  await expect(evaluation(page)).toHaveText("OK");
  // An OK reaches paper only once the report follows the events and has caught up.
  await page.emulateMedia({ media: "print" });
  await expect(evaluation(page)).toBeVisible();
  await page.emulateMedia({ media: "screen" });
  await shopFloor.decide(verdict, "rejected");
  await expect(evaluation(page)).toHaveText("Not OK", { timeout: 15_000 });
});

test("no way of printing gives a stale OK, even without events", async ({
  page,
  shopFloor,
  expectedErrors,
}) => {
  expectedErrors.push(/ERR_FAILED .*\/events\/stream/);
  await page.route("**/events/stream*", (route) => route.abort());
  const printed = await recordPrints(page);
  const verdict = await shopFloor.send("good", "job=print&part=1&layer=1");
  await shopFloor.close("print", "1", 1);
  await openReport(page, "print");
  await expect(evaluation(page)).toHaveText("OK");
  await shopFloor.decide(verdict, "rejected");

  await test.step("the browser's menu", async () => {
    await page.emulateMedia({ media: "print" });
    await expect(page.getByText("may be out of date")).toBeVisible();
    await expect(page.locator(".report")).toBeHidden();
    await page.emulateMedia({ media: "screen" });
  });
  await page.keyboard.press("Control+p");
  await expect.poll(() => printed).toEqual(["Not OK"]);
  await shopFloor.decide(verdict, "accepted");
  await button(page, "Print").click();
  await expect.poll(() => printed).toEqual(["Not OK", "OK"]);

  const footer = await page.evaluate("document.documentElement.style.getPropertyValue('--page-footer')");
  expect(String(footer).replaceAll("\\", "")).toContain("Part 1, job print");
});

test("a print ends with its page, and an OK that the server does not confirm is withheld", async ({
  page,
  shopFloor,
  expectedErrors,
}) => {
  expectedErrors.push(/ERR_FAILED .*\/parts\/1\?/);
  const printed = await recordPrints(page);
  await shopFloor.send("good", "job=left&part=1&layer=1");
  await shopFloor.close("left", "1", 1);
  await openReport(page, "left");
  await expect(evaluation(page)).toHaveText("OK");

  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/api/v1/parts/1/layers?*", (route) => released.then(() => route.continue()));
  await button(page, "Print").click();
  await page.goto("/#/monitor/parts?process=default");
  await expect(button(page, "Print")).toHaveCount(0);
  const reloaded = page.waitForResponse("**/api/v1/parts/1?*");
  release();
  await reloaded;

  await openReport(page, "left");
  await expect(page.locator(".report:not(.screen-only)")).toHaveCount(1);
  expect(printed).toEqual([]);
  await page.route("**/api/v1/parts/1?*", (route) => route.abort());
  await expect(page.locator(".report.screen-only")).toHaveCount(1);
});

test("a CT pore waits in the queue and stands out, despite an earlier acceptance", async ({
  page,
  shopFloor,
}) => {
  const pore = await shopFloor.send("good", "job=pore&part=1&layer=1");
  await shopFloor.decide(pore, "accepted");
  await shopFloor.inspect(pore, "bad", 0.25);
  const noted = await shopFloor.send("bad", "job=pore&part=1&layer=2");
  await shopFloor.decide(noted, "accepted", "A very long note. ".repeat(200));

  await page.goto("/#/monitor/review?process=default&job=pore");
  await expect(card(page, "Queue").getByRole("link")).toContainText(["CT: pore of 0.25 mm"]);
  await link(page, "1 of pore").click();
  const row = page.locator("tr.marked");
  await expect(row).toContainText("CT: pore of 0.25 mm");
  await expect(row.getByText("Open", { exact: true })).toBeVisible();
  await expect(row.getByText("Accepted", { exact: true })).toHaveCount(0);
  await expect(tile(page, "CT pores")).toHaveText("1");

  const note = await card(page, "Flagged frames").getByText("A very long note").boundingBox();
  expect(note!.width).toBeLessThan(400);
  expect(note!.height).toBeLessThan(100);
  await checkAccessibility(page);
});

test("a report counts and exports only what is its own", async ({ page, shopFloor }) => {
  await shopFloor.send("good", "part=lone&layer=1");
  await shopFloor.send("good", "part=lone&layer=1");
  await shopFloor.send("bad", "part=lone&layer=2&trial=true");
  await shopFloor.send("bad", "job=another&part=lone&layer=1");
  await page.goto("/#/monitor/parts/lone?process=default");
  await expect(tile(page, "Frames")).toHaveText("1");
  await expect(tile(page, "Good")).toHaveText("1");
  await expect(page.getByText("Not counted: 2 verdicts")).toBeVisible();
  await expect(page.getByText("No frame was flagged")).toBeVisible();

  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "verdicts as CSV" }).click();
  const table = await readFile(await (await download).path(), "utf8");
  expect(table).toContain("lone");
  expect(table).not.toContain("another");
});

test("the audit log names the part", async ({ page, shopFloor }) => {
  await shopFloor.decide(await shopFloor.send("bad", "job=audited&part=9"), "rejected");
  await page.goto("/#/admin/audit?process=default&job=audited");
  await expect(page.getByRole("row", { name: "Dispose" })).toHaveCount(1);
  await link(page, "Part 9").click();
  await expect(evaluation(page)).toHaveText("Not OK");
});

test("a long list begins with its first rows and its CT pores, and is printed whole", async ({
  page,
  shopFloor,
}) => {
  const frames = 203;
  const sent = [];
  for (let layer = 1; layer <= frames; layer++)
    sent.push(await shopFloor.send("bad", `job=long&part=1&layer=${layer}`));
  // In whichever order they are listed, one of these lies beyond the first rows.
  await shopFloor.inspect(sent[0]!, "bad", 0.25);
  await shopFloor.inspect(sent.at(-1)!, "bad", 0.25);
  await openReport(page, "long");
  const flagged = card(page, "Flagged frames");
  await expect(flagged).toContainText("201 of 203 rows");
  await expect(flagged.locator("tr.marked")).toHaveCount(2);
  await button(flagged, "Show all").click();
  await expect(flagged.locator("tbody tr")).toHaveCount(frames);

  await page.reload();
  await expect(button(flagged, "Show all")).toBeVisible();
  await page.evaluate(`addEventListener("beforeprint", () => {
    window.printedRows = document.querySelectorAll("[aria-label='Flagged frames'] tbody tr").length;
  })`);
  await page.pdf();
  expect(await page.evaluate("window.printedRows")).toBe(frames);
});
