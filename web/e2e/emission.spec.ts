import { readFile } from "node:fs/promises";
import { audit, button, card, expect, link, section, test, tile } from "./support/test";

test("import, train, watch live, and study", async ({ page, service }) => {
  await service.run("simulate build job --parts 2 --size-mm 4 --layers 20 --episode-rate 0.15");
  await service.run("simulate build next --parts 2 --size-mm 4 --layers 6 --seed 3 --episode-rate 0.5");

  await test.step("import a job folder", async () => {
    await page.goto("/#/import");
    await page.getByLabel("Choose a folder").setInputFiles(service.file("job"));
    await expect(page.getByRole("radio", { name: "Emission readings" })).toBeChecked();
    await button(page, "Import").click();
    await expect(page.getByText(/^Cut [\d,]+ readings of 40 files/)).toBeVisible();
    await link(page, "Open the dataset").click();
    await expect(page.getByRole("img", { name: "Heat map of the layer" })).toBeVisible();
    await page.getByRole("slider", { name: "Layer" }).press("End");
    await expect(card(page, "Layer 20")).toBeVisible();
    await expect(card(page, "What cleaning dropped")).toContainText("Turning between lines");
    await audit(page);
  });

  await test.step("train and promote", async () => {
    await link(page, "Train a model").click();
    await page.getByLabel("Promote it to champion").check();
    await button(page, "Start the run").click();
    await expect(page.getByRole("group", { name: "Forecast against actual" })).toBeVisible();
    await expect(card(page, "Lineage")).toContainText("champion");
    await audit(page);
  });

  await test.step("watch a build arrive", async () => {
    await section(page, "Monitor");
    await expect(page.getByText("No build has been sent yet")).toBeVisible();
    await expect(page.getByText("Listening")).toBeVisible();
    const watching = service.run(
      "watch next --dataset next --parameters next/parameters.csv --until-idle-s 1",
    );
    await expect(page.locator(".page-header").getByText("Live", { exact: true })).toBeVisible();
    await watching;
    await expect(tile(page, "Layer")).toHaveText("6");
    await expect(page.getByText("Prediction interval")).toBeVisible();
    await expect(page.getByText("Control limit")).toBeVisible();
    await expect(page.getByRole("img", { name: "Heat map of the layer" })).toBeVisible();
    await audit(page);
    await button(card(page, "Alarms"), "Decide").first().click();
    await button(page, "Reject").click();
    await expect(card(page, "Alarms")).toContainText("Rejected");
    await expect(card(page, "Parts")).toContainText("Not OK");
  });

  await test.step("sweep, and download the table", async () => {
    await page.goto("/#/studies/new?process=default&dataset=job");
    await page.getByRole("combobox", { name: "Setting" }).selectOption("window");
    await page.getByLabel("Values").fill("2, 8");
    await audit(page);
    await button(page, "Start the study").click();
    await expect(card(page, "Sweep").getByText("(best)").first()).toBeAttached();
    await audit(page);
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      link(page, "Download as CSV").click(),
    ]);
    expect(await readFile(await download.path(), "utf8")).toContain("test/rmse");
  });

  await test.step("compare its runs", async () => {
    await link(page, "Its runs").click();
    await expect(page.getByRole("checkbox")).toHaveCount(2);
    for (const box of await page.getByRole("checkbox").all()) await box.check();
    await link(page, "Compare 2 runs").click();
    await expect(
      card(page, "Differing parameters").getByRole("columnheader", { name: "window" }),
    ).toBeVisible();
    await expect(card(page, "Parallel coordinates").getByRole("img")).toBeVisible();
    await audit(page);
  });

  await test.step("cancel a run", async () => {
    await page.goto("/#/runs/new?process=default&dataset=job");
    await page.getByText("All settings").click();
    await page.getByLabel("fit.epochs").fill("10000");
    await page.getByLabel("fit.patience").fill("0");
    await page.getByLabel("hidden_units").fill("128");
    await button(page, "Start the run").click();
    await expect(page.getByRole("group", { name: "train/loss by step" })).toBeVisible();
    await button(page, "Cancel").click();
    await button(page, "Cancel the run").click();
    await expect(page.getByText("Cancelled", { exact: true })).toBeVisible();
  });
});
