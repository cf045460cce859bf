import type { Page, Route } from "@playwright/test";
import type { Schemas } from "../src/api/types";
import { sendCube } from "./support/cube";
import { importBuild } from "./support/files";
import {
  button,
  card,
  checkAccessibility,
  download,
  expect,
  expectToFitPhone,
  link,
  test,
} from "./support/test";

const scene = (page: Page) => page.getByRole("application", { name: "3D view" }).locator("canvas");
const pixelsOf = (page: Page) => scene(page).evaluate((canvas: HTMLCanvasElement) => canvas.toDataURL());

test("the views of a whole part follow each other", async ({ page, service }) => {
  await sendCube(service, "import");
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));

  await test.step("the heat map needs no three.js, and its cells can be resized", async () => {
    await page.goto("/#/datasets/cube?process=default&layer=1");
    const colourBar = card(page, "Layer 1").getByRole("img", { name: "Colour scale" });
    await expect(colourBar).toHaveAccessibleName(/to 2[34]\d/);
    await page.getByLabel("Same colours in all layers").check();
    await expect(colourBar).toHaveAccessibleName(/to (29|30)\d/);
    expect(requests.filter((url) => url.includes("SceneCanvas"))).toEqual([]);

    await page.getByRole("button", { name: /^Cells of .* \(automatic\)$/ }).click();
    await page.getByLabel("Automatic").uncheck();
    await page.getByLabel("Cell size (mm)").fill("0,5");
    await button(page, "Save").click();
    await expect(button(page, "Cells of 0.5 mm")).toBeVisible();
  });

  await test.step("a click in 3D selects the region", async () => {
    await link(page, "Whole part").click();
    const row = card(page, "Regions").getByRole("row", { name: "Region 1" });
    await expect(row).toContainText("8 to 10");
    await expect(card(page, "Regions")).toContainText("simulated");
    await page.getByLabel("Only regions").check();
    await expect(async () => {
      const { width, height } = (await scene(page).boundingBox())!;
      await scene(page).click({ position: { x: width / 2, y: 0.42 * height } });
      await expect(row).toHaveAttribute("aria-current", "true", { timeout: 1000 });
    }).toPass();
    await expect(card(page, "Projections")).toContainText("Region 1");
    await checkAccessibility(page);
  });

  await test.step("the keyboard turns and slices it, and the address keeps the slice", async () => {
    const before = await pixelsOf(page);
    await page.getByRole("application", { name: "3D view" }).press("ArrowLeft");
    await expect.poll(() => pixelsOf(page)).not.toBe(before);
    await page.getByRole("slider", { name: "Slice" }).press("Home");
    await expect(page).toHaveURL(/slice=1/);
    await page.reload();
    await expect(card(page, "3D view")).toContainText("0 voxels of");
    await page.getByRole("slider", { name: "Slice" }).press("End");
  });

  await test.step("it is saved as a picture, and its regions as a table", async () => {
    const picture = await download(page, button(card(page, "3D view"), "Save as PNG"));
    expect(picture.name).toBe("cube-simulated-3d-view-of-part-1.png");
    expect(picture.contents.toString("latin1", 1, 4)).toBe("PNG");
    const table = await download(page, link(page, "Export the regions as CSV"));
    expect(table.contents.toString()).toContain("hot");
  });

  await test.step("a sibling stands beside it, on the same colour scale", async () => {
    await page.getByLabel("Compare").selectOption("Against this dataset");
    await page.getByLabel("Side by side", { exact: true }).check();
    const scaleOf = (part: string) => card(page, part).getByRole("img", { name: "Colour scale" }).last();
    const shared = await scaleOf("Part 1").getAttribute("aria-label");
    await expect(scaleOf("Part 2")).toHaveAccessibleName(shared!);
    await expect(scene(page)).toHaveCount(2);
    await page.getByLabel("Side by side", { exact: true }).uncheck();
    await page.getByLabel("Compare").selectOption("No comparison");
  });

  await test.step("a sibling is compared, and has no regions", async () => {
    await page.getByLabel("Compare").selectOption("Against this dataset");
    await expect(card(page, "Projections")).toContainText("Difference (%)");
    await page.getByLabel("Part", { exact: true }).selectOption("2");
    await expect(page.getByLabel("Other part").locator("option")).toHaveText(["Part 1"]);
    await expect(card(page, "Regions")).toContainText("No regions were found.");
    await page.getByRole("radio", { name: "All parts" }).check();
    await link(page, "Part 1, region 1").click();
    await expect(page.getByLabel("Other part")).toHaveValue("2");
    await page.getByRole("button", { name: /^Open layer/ }).click();
    await expect(card(page, /^Layer (8|9|10)$/)).toContainText("Region 1");
    await page.goBack();
    await expect(scene(page)).toBeVisible();
    await expectToFitPhone(page);
  });
});

test("the cell size's dialog follows a colleague's change, until it is edited", async ({ page, service }) => {
  const resize = async (cell_mm: number) => {
    await service.send("PUT", "/api/v1/datasets/cube/cell-size", { cell_mm });
    // A finished job has the page load its data again.
    await service.post("/api/v1/datasets/cube/recut", {});
    await expect(page.getByText(`Cells of ${cell_mm} mm`)).toBeVisible();
  };
  await sendCube(service, "import");
  await page.goto("/#/datasets/cube?process=default&layer=1");
  await page.getByRole("button", { name: /^Cells of/ }).click();
  await expect(page.getByLabel("Automatic")).toBeChecked();

  await resize(0.8);
  await expect(page.getByLabel("Automatic")).not.toBeChecked();
  await expect(page.getByLabel("Cell size (mm)")).toHaveValue("0.8");
  await page.getByLabel("Cell size (mm)").fill("0.6");
  await resize(1);
  await expect(page.getByLabel("Cell size (mm)")).toHaveValue("0.6");
});

test("without positions there is an image of the sections, and no claim on regions", async ({
  page,
  service,
  expectedErrors,
}) => {
  expectedErrors.push(/422 .*\/volume/);
  await importBuild(service);
  await page.goto("/#/datasets/build?process=default&tab=whole");
  await expect(page.getByText("This part was not checked for regions")).toBeVisible();
  await expect(page.getByText("No regions")).toHaveCount(0);
  await page.getByRole("img", { name: "by layer and section" }).click({ position: { x: 200, y: 40 } });
  await expect(card(page, "Layer 2")).toContainText("These readings have no positions");
});

test("without WebGL the other views stay", async ({ page, service }) => {
  await sendCube(service, "import");
  await page.addInitScript(`
    const getContext = HTMLCanvasElement.prototype.getContext;
    HTMLCanvasElement.prototype.getContext = function (kind, options) {
      return kind === "2d" ? getContext.call(this, kind, options) : null;
    };
  `);
  await page.goto("/#/datasets/cube?process=default&tab=whole");
  await expect(card(page, "3D view")).toContainText("It needs WebGL 2");
  await expect(page.getByRole("img", { name: "Top view of part 1" })).toBeVisible();
});

test("a region over the limit is decided, and is in the part's report", async ({ page, service }) => {
  await page.goto("/#/admin/process?process=default");
  await page.getByLabel("Largest region (mm³)").fill("0,05");
  await button(page, "Add an ignored zone").click();
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("Zone 1 needs a part, a layer or an area");
  await page.getByLabel("Last layer").fill("8");
  await button(page, "Save").click();
  await expect(page.getByText("Saved.")).toBeVisible();
  await page.getByLabel("Keep raw data").fill("30");
  await button(page, "Save").click();
  await expect(page.getByText("Saved.")).toBeVisible();
  const { settings } = await service.send<Schemas["Process"]>("GET", "/api/v1/processes/default");
  expect(settings).toMatchObject({
    keep_raw_days: 30,
    max_region_mm3: 0.05,
    ignored_zones: [{ last_layer: 8 }],
  });
  await checkAccessibility(page);

  await sendCube(service, "watch");
  await service.post("/api/v1/parts/1/close?job=cube", { expected_layers: 10 });
  await page.goto("/#/monitor/review?process=default&what=alarms");
  await button(page.getByRole("row", { name: "Region over the limit" }), "Decide").click();
  await expect(page.getByRole("dialog")).toContainText("where the limit is 0.05 mm³");
  await expect(button(page, "Accept")).toHaveAttribute("aria-disabled", "false");
  await button(page, "Accept").click();
  await expect(page.getByRole("row", { name: "Region over the limit" })).toHaveCount(0);

  await page.goto("/#/monitor/parts/1?process=default&job=cube");
  await expect(card(page, "Indications")).toContainText("Accepted");
  await expect(card(page, "Regions in cube")).toContainText("Over the limit");
  await expect(card(page, "Regions in cube")).toContainText("counted");
  await expect(page.getByRole("img", { name: "Side view of part 1" })).toBeVisible();
  await button(card(page, "Indications"), "Change").click();
  await page.getByText("History").click();
  await expect(page.getByRole("list", { name: "History" })).toContainText("Accepted");
  await page.keyboard.press("Escape");
  await checkAccessibility(page);

  await page.request.delete("/api/v1/datasets/cube");
  await page.reload();
  await expect(card(page, "Regions in cube")).toContainText("The dataset cube has been deleted.");
});

test("a report's volume is tried again, and only after its dataset", async ({
  page,
  service,
  expectedErrors,
}) => {
  expectedErrors.push(/500 .*\/(datasets|volume)\?/);
  await sendCube(service, "watch");
  const fail = (route: Route) => route.fulfill({ status: 500 });
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.route("**/api/v1/datasets?*", fail);
  await page.route("**/volume?*", fail);
  await page.goto("/#/monitor/parts/1?process=default&job=cube");
  const regions = card(page, "Regions in cube");

  await expect(button(regions, "Try again")).toBeVisible();
  const retried = page.waitForResponse("**/api/v1/datasets?*");
  await button(regions, "Try again").click();
  await retried;
  expect(requests.filter((url) => url.includes("/volume"))).toEqual([]);

  const volumeFailed = page.waitForResponse("**/volume?*");
  await page.unroute("**/api/v1/datasets?*");
  await button(regions, "Try again").click();
  await volumeFailed;
  await expect(button(regions, "Try again")).toBeVisible();

  await page.unroute("**/volume?*");
  await button(regions, "Try again").click();
  await expect(link(regions, "Region 1")).toBeVisible();
});
