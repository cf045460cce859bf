/** Runs as the MLflow client logs them: without a process, and with whatever names and values it likes. */
import { createExperiment, logRun, MLFLOW, startRun } from "./support/mlflow";
import { checkAccessibility, button, card, confirm, expect, link, PHONE, test } from "./support/test";

const MARKUP = `<img src=x onerror="document.title='hacked'"> it's 100%`;

test("the table pages, sorts, filters and groups on the server", async ({ page, service }) => {
  const id = await createExperiment(service, "many");
  for (let index = 0; index < 130; index++) {
    await logRun(service, id, `run ${index}`, {
      params: [{ key: "fold", value: String(index % 2) }],
      metrics: [{ key: "top 1", value: index, step: 0, timestamp: 0 }],
    });
  }
  await logRun(service, "0", "other", { metrics: [{ key: "depth", value: 1, step: 0, timestamp: 0 }] });
  await page.goto(`/#/experiments/${id}`);
  const table = page.getByRole("group", { name: "Runs" });
  await expect(page.getByText("130 runs")).toBeVisible();
  await expect(link(page, "run 129")).toBeVisible();
  expect(await table.getByRole("row").count()).toBeLessThan(60);
  await checkAccessibility(page);

  await expect(async () => {
    await table.evaluate((element) => element.scrollTo(0, element.scrollHeight));
    expect(await link(page, "run 0").count()).toBe(1);
  }).toPass();

  await button(page, "top 1").click();
  await expect(page).toHaveURL(/sort=-metrics/);
  await button(page, "top 1").click();
  await expect(table.getByRole("link").first()).toHaveText("run 0");

  await button(page, "Filter").click();
  await page.getByLabel("Field").fill("metrics.top 1");
  await page.getByLabel("Comparison").selectOption(">=");
  await page.getByLabel("Value").fill("125");
  await button(page, "Add").click();
  await page.getByLabel("Group by").selectOption("params.fold");
  await page.getByRole("button", { name: "params.fold 1 3 runs" }).click();
  await page.reload();
  await expect(table.getByRole("link")).toHaveText(["run 125", "run 127", "run 129"]);

  await button(page, "Columns").click();
  await page.getByRole("checkbox", { name: "params.fold" }).check();
  await checkAccessibility(page);
  await page.keyboard.press("Escape");
  await expect(page.getByRole("columnheader", { name: "fold" })).toBeVisible();
  await expect(button(page, "Columns")).toBeFocused();

  await page.goto(`/#/runs?process=default&experiment=${id}`);
  await expect(page.getByRole("columnheader", { name: "fold" })).toBeHidden();
  await page.getByLabel("Experiment").selectOption("Default");
  await expect(page.getByRole("columnheader")).toHaveText(["Name", "Status", "Process", "Started", "depth"]);
  await button(page, "Columns").click();
  await expect(page.getByRole("checkbox", { name: /^metrics/ })).toHaveAccessibleName("metrics.depth");
});

test("long names show what differs, and a wide table shows that it continues", async ({ page, service }) => {
  for (const fold of [0, 1]) {
    await logRun(service, "0", `resnet50_pretrained_imagenet_augmented_fold${fold}_meltpool_crop224`, {});
  }
  await page.goto("/#/runs?process=default");
  const cue = page.locator(".scroll-cue");
  await expect(page.getByText("_fold1", { exact: true })).toBeInViewport({ ratio: 0.99 });
  await expect(cue).toBeHidden();

  await page.setViewportSize(PHONE);
  await expect(page.getByText("_fold1", { exact: true })).toBeInViewport({ ratio: 0.99 });
  await expect(cue).toBeVisible();
  await page.getByRole("group", { name: "Runs" }).evaluate((table) => table.scrollTo(table.scrollWidth, 0));
  await expect(cue).toBeHidden();
});

test("markup stays text, and a long curve keeps its spike and survives NaN", async ({ page, service }) => {
  const id = await createExperiment(service, MARKUP);
  const point = (step: number) => ({
    key: "loss",
    step,
    timestamp: step,
    value: step === 700 ? "NaN" : step === 1234 ? 5000 : 1,
  });
  const run_id = await logRun(service, id, MARKUP, {
    params: [{ key: "note", value: MARKUP }],
    tags: [{ key: "note", value: MARKUP }],
  });
  for (const first of [0, 1000, 2000]) {
    await service.post(`${MLFLOW}/runs/log-batch`, {
      run_id,
      metrics: Array.from({ length: 1000 }, (_, index) => point(first + index)),
    });
  }
  await logRun(service, id, "plain", { metrics: [{ ...point(0), value: "NaN" }] });

  await page.goto(`/#/experiments/${id}/runs/${run_id}`);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(MARKUP);
  await expect(card(page, "Curves")).toContainText("Thinned from 3,000 points");
  await expect(card(page, "Curves")).toContainText("NaN or infinite at 1 marked step");
  await expect(page.getByRole("group", { name: "loss by step" })).toHaveAccessibleDescription(
    /from 1 to 5,000/,
  );
  await link(page, "Configuration").click();
  await expect(card(page, "Parameters")).toContainText(MARKUP);
  await expect(card(page, "Tags")).toContainText(MARKUP);

  await page.goto("/#/runs");
  await expect(page.getByRole("row", { name: "plain" })).toContainText("NaN");
  await page.getByLabel("Search names").fill(MARKUP);
  await expect(page.getByRole("group", { name: "Runs" }).getByRole("link")).toHaveText([MARKUP]);

  const name = "<i>a&b #1? 100%";
  await service.post("/api/v1/datasets", { name, kind: "porosity" });
  await page.goto("/#/datasets");
  await link(page, name).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
  await expect(page.locator("main img, main i")).toHaveCount(0);
  await expect(page).toHaveTitle(`${name} · Meltwatch`);
});

test(
  "numbers sort and filter as numbers, and a metric has its extremes",
  { tag: "@firefox" },
  async ({ page, service }) => {
    for (const batch of [8, 128, 32]) {
      const peaking = [1, 1000 / batch, 2].map((value, step) => ({
        key: "gain",
        value,
        step,
        timestamp: step,
      }));
      await logRun(service, "0", `batch ${batch}`, {
        params: [{ key: "batch", value: String(batch) }],
        metrics: peaking,
      });
    }
    const table = page.getByRole("group", { name: "Runs" });
    const addCondition = async (field: string, operator: string, value: string) => {
      await button(page, "Filter").click();
      // In Firefox, `fill` sets a value in a way that React does not notice.
      await page.getByLabel("Field").pressSequentially(field);
      await page.getByLabel("Comparison").selectOption(operator);
      await page.getByLabel("Value").pressSequentially(value);
      await button(page, "Add").click();
    };

    await page.goto("/#/runs?process=default&group=params.batch");
    await expect(table.locator(".group strong")).toHaveText(["8", "32", "128"]);
    await page.goto("/#/runs?process=default&sort=params.batch");
    await expect(table.getByRole("link")).toHaveText(["batch 8", "batch 32", "batch 128"]);
    await addCondition("params.batch", ">", "20");
    await expect(table.getByRole("link")).toHaveText(["batch 32", "batch 128"]);

    await button(page, "Columns").click();
    await page.getByRole("checkbox", { name: "max.gain" }).check();
    await button(page, "Done").click();
    await button(page, "Greatest gain").click();
    await button(page, "Greatest gain").click();
    await expect(table.getByRole("link")).toHaveText(["batch 128", "batch 32"]);
    await addCondition("max.gain", ">", "7,9");
    await expect(table.getByRole("link")).toHaveText(["batch 32"]);

    await page.setViewportSize(PHONE);
    const peak = table.getByRole("cell", { name: "31.25" });
    await peak.scrollIntoViewIfNeeded();
    await expect(peak).toBeInViewport();
    await expect(link(page, "batch 32")).not.toBeInViewport();
  },
);

test("a silent run is ended, deleted, found and restored", async ({ page, service }) => {
  await startRun(service, "0", "abandoned");
  // The server calls a run silent only after ten minutes, so the test says it in its place.
  await page.route(/\/api\/v1\/runs(\/[\w-]{36})?(\?|$)/, async (route) => {
    const response = await route.fetch();
    const body = await response.text();
    const isRunning = body.includes('"status":"running"');
    await route.fulfill({ response, body: body.replace('"silent":false', `"silent":${isRunning}`) });
  });

  await page.goto("/#/runs");
  await expect(page.getByRole("row", { name: "abandoned" })).toContainText("Silent");
  await link(page, "abandoned").click();
  await expect(page.getByText(/has been silent since \d{4}-/)).toBeVisible();
  await confirm(page, "End the run");
  await expect(page.getByText("Cancelled", { exact: true })).toBeVisible();
  await page.unrouteAll({ behavior: "wait" });

  await confirm(page, "Delete the run", "Delete");
  await expect(page.getByText("No runs yet")).toBeVisible();
  await page.getByLabel("Status").selectOption("Deleted");
  await expect(page.getByRole("row", { name: "abandoned" })).toContainText("Deleted");
  await link(page, "abandoned").click();
  await expect(page.getByText("This run is deleted.")).toBeVisible();
  await checkAccessibility(page);
  await button(page, "Restore").click();
  await expect(button(page, "Delete the run")).toBeVisible();
  await expect(page.getByText("This run is deleted.")).toBeHidden();
});

test("a version whose run cannot be loaded says so", async ({ page, service, expectedErrors }) => {
  expectedErrors.push(/(404|500) .*\/api\/v1\/runs\//);
  const run_id = await logRun(service, "0", "baseline", {});
  const artifacts = `/api/2.0/mlflow-artifacts/artifacts/0/${run_id}/artifacts`;
  await service.send("PUT", `${artifacts}/model/weights.bin`, Buffer.from("weights"));
  await service.post(`${MLFLOW}/registered-models/create`, { name: "outside" });
  await service.post(`${MLFLOW}/model-versions/create`, {
    name: "outside",
    source: `runs:/${run_id}/model`,
    run_id,
  });
  const row = page.getByRole("row", { name: "Version 1" });

  await page.route("**/api/v1/runs/*", (route) => route.fulfill({ status: 500 }));
  await page.goto("/#/models/outside?process=default");
  await expect(row).toContainText("Not loaded");
  await checkAccessibility(page);
  await page.unroute("**/api/v1/runs/*");
  await button(row, "Try again").click();
  await expect(link(row, "baseline")).toBeVisible();

  const json = { code: "not_found", detail: "no such run" };
  await page.route("**/api/v1/runs/*", (route) => route.fulfill({ status: 404, json }));
  await page.reload();
  await expect(row).toContainText("Not found");
  await expect(button(row, "Try again")).toHaveCount(0);
});
