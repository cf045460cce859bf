import { readFile } from "node:fs/promises";
import type { Page } from "@playwright/test";
import type { Service } from "./support/service";
import {
  checkAccessibility,
  button,
  card,
  confirm,
  expect,
  link,
  navigateTo,
  test,
  tile,
} from "./support/test";

/**
 * Reads the simulated wall's labels: its numbers of frames and of pores, and the file of one porous frame.
 */
async function porousFrame(service: Service) {
  const table = await readFile(service.file("wall", "labels.csv"), "utf8");
  const lines = table.trim().split("\n");
  const [headings = [], ...rows] = lines.map((line) => line.split(","));
  const nameColumn = headings.indexOf("frame");
  const labelColumn = headings.indexOf("label");
  const porous = rows.filter((row) => ["bad", "1"].includes(row[labelColumn]!));
  return {
    frames: rows.length,
    pores: porous.length,
    file: service.file("wall", "frames", `Frame_${porous[0]![nameColumn]}`),
  };
}

/** A real drop event, as a file manager would cause. */
async function drop(page: Page, file: string) {
  const dataTransfer = await page.evaluateHandle(
    (text) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([text], "frame.csv"));
      return transfer;
    },
    await readFile(file, "utf8"),
  );
  await page.getByText("Drop a frame here").dispatchEvent("drop", { dataTransfer });
}

test("import, train, promote, predict and review", async ({ page, service }) => {
  await service.run("simulate wall wall --layers 10 --length-mm 24 --sag-rate 0.3");
  const { frames, pores, file } = await porousFrame(service);

  await test.step("import a folder", async () => {
    await page.goto("/");
    await expect(card(page, "From sensor files to a verdict")).toBeVisible();
    await checkAccessibility(page);
    await link(page, "Import a recording").click();
    await page.getByLabel("Choose a folder").setInputFiles(service.file("wall"));
    await expect(page.getByLabel("Dataset name")).toHaveValue("wall");
    await checkAccessibility(page);
    await button(page, "Import").click();
    await expect(page.getByText(`Added ${frames} frames.`)).toBeVisible();
  });

  await test.step("walk the wall by keyboard, and relabel a frame", async () => {
    await link(page, "Open the dataset").click();
    await expect(page.getByText(`${frames} frames, ${frames} labelled, ${pores} porous`)).toBeVisible();
    await expect(page.getByRole("heading", { level: 1 }).locator("..")).toContainText("simulated");
    await expect(page.getByText("Melt pool, above 1,636 °C")).toBeVisible();
    await page.getByRole("application").press("ArrowUp");
    await expect(page.getByText(/^Layer 2,/)).toBeVisible();
    await page.reload();
    await expect(page.getByText(/^Layer 2,/)).toBeVisible();
    await checkAccessibility(page);
    const label = page.getByRole("combobox", { name: "Label" });
    const stored = await label.inputValue();
    for (const [value, labelled] of [
      ["", frames - 1],
      [stored, frames],
    ] as const) {
      await label.selectOption(value);
      await button(page, "Save").click();
      await expect(page.getByText(`${frames} frames, ${labelled} labelled`)).toBeVisible();
    }
  });

  await test.step("train", async () => {
    await link(page, "Train a model").click();
    await page.getByText("All settings").click();
    await page.getByLabel("fit.epochs").fill("3");
    await page.getByLabel("Run name").fill("first");
    await checkAccessibility(page);
    await button(page, "Start the run").click();
    await expect(page.getByText("Finished", { exact: true })).toBeVisible();
    await expect(page.getByRole("group", { name: "train/loss by step" })).toBeVisible();
    const matrix = page.getByRole("table", { name: "Confusion matrix" });
    await expect(matrix).toContainText(`${await tile(page, "Pores found").innerText()}pores found`);
    await checkAccessibility(page);
    await page.getByRole("slider", { name: "Threshold" }).press("Home");
    await expect(matrix).toContainText("0rightly passed");
    await expect(page).toHaveURL(/threshold=0/);
    await expect(
      card(page, "Frames that it got wrong").getByRole("img", { name: "Frame", exact: true }).first(),
    ).toBeVisible();
  });

  await test.step("promote, and judge a dropped frame", async () => {
    await confirm(page, "Promote");
    await link(page, "porosity/1").click();
    await expect(page.getByText("Version 1 is the champion, served by the CPU")).toBeVisible();
    await checkAccessibility(page);
    await link(page, "Try a frame").click();
    await expect(button(page, "Choose a file")).toBeEnabled();
    await drop(page, file);
    await expect(card(page, "Verdict").getByText("Bad", { exact: true })).toBeVisible();
    await expect(page.getByRole("img", { name: "Influence of each place" })).toBeVisible();
    await expect(card(page, "Verdict").getByText("Trial", { exact: true })).toBeVisible();
    await expect(card(page, "Measures")).toContainText("Peak (°C)");
  });

  await test.step("review a part's flagged frame, and report on the part", async () => {
    await service.post("/api/v1/porosity/predictions?job=J1&part=7&layer=3&y_mm=2", await readFile(file));
    await page.goto("/#/monitor/review?process=default&job=J1");
    await page.getByLabel("CT result").selectOption("good");
    await button(page, "Save").click();
    await expect(card(page, "Queue")).toContainText("CT: no pore");
    await checkAccessibility(page);
    await page.getByLabel("Note").fill("<b>Within</b> the allowance");
    await button(page, "Accept").click();
    await expect(page.getByText("No frames match")).toBeVisible();

    await link(page, "Parts").click();
    await link(page, "Part 7").click();
    await expect(card(page, "Flagged frames")).toContainText("<b>Within</b> the allowance");
    await button(page, "Close the part").click();
    await page.getByLabel("Frames that the machine recorded").fill("1");
    await page.keyboard.press("Enter");
    await expect(card(page, "Result").getByText("OK", { exact: true })).toBeVisible();
    await checkAccessibility(page);
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("link", { name: "as CSV" }).click(),
    ]);
    expect(await readFile(await download.path(), "utf8")).toContain("J1");
    await page.emulateMedia({ media: "print" });
    await expect(page.getByRole("navigation")).toBeHidden();
    await expect(page.getByText("Verdicts and alarms are advisory")).toBeVisible();
    const map = card(page, "Map of the verdicts");
    const [frame, picture] = await Promise.all([map.boundingBox(), map.locator("canvas").boundingBox()]);
    expect(picture!.y + picture!.height).toBeLessThan(frame!.y + frame!.height);
    await page.emulateMedia({ media: "screen" });
  });

  await test.step("upload the ONNX file again, evaluate and promote it, and roll back", async () => {
    await navigateTo(page, "Models");
    await link(page, "porosity").click();
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      link(page, "Download the ONNX file").click(),
    ]);
    await button(page, "Upload ONNX").click();
    await page.getByLabel("Choose a file").setInputFiles(await download.path());
    await expect(card(page, "Version 2")).toBeVisible();
    await confirm(page, "Evaluate");
    await expect(page.getByRole("columnheader", { name: "PR-AUC" })).toBeVisible();
    await confirm(page, "Promote");
    await expect(page.getByText("Version 2 is the champion")).toBeVisible();
    await confirm(page, "Roll back");
    await expect(page.getByText("Version 1 is the champion")).toBeVisible();
  });
});
