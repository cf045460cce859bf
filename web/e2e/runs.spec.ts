/** Runs as the MLflow client logs them: without a process, and with whatever names and values it likes. */
import type { Service } from "./support/service";
import { checkAccessibility, button, card, expect, link, test } from "./support/test";

const MLFLOW = "/api/2.0/mlflow";
const MARKUP = `<img src=x onerror="document.title='hacked'"> it's 100%`;

async function logRun(service: Service, experiment_id: string, run_name: string, batch: object) {
  const { run } = await service.post<{ run: { info: { run_id: string } } }>(`${MLFLOW}/runs/create`, {
    experiment_id,
    run_name,
  });
  const { run_id } = run.info;
  await service.post(`${MLFLOW}/runs/log-batch`, { run_id, ...batch });
  await service.post(`${MLFLOW}/runs/update`, { run_id, status: "FINISHED" });
  return run_id;
}

const createExperiment = async (service: Service, name: string) =>
  (await service.post<{ experiment_id: string }>(`${MLFLOW}/experiments/create`, { name })).experiment_id;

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
