import type { Page } from "@playwright/test";
import { sendCube } from "./support/cube";
import { frameFiles, writeFiles } from "./support/files";
import {
  button,
  card,
  checkAccessibility,
  confirm,
  expect,
  expectToFitPhone,
  link,
  test,
  tile,
} from "./support/test";

const chooseList = (page: Page, text: string) =>
  page
    .getByLabel("Choose a file")
    .setInputFiles({ name: "ct.csv", mimeType: "text/csv", buffer: Buffer.from(text) });

test("a pore list is fitted to a part before it is imported", async ({ page, service, expectedErrors }) => {
  expectedErrors.push(/422 .*\/pore-lists\//);
  await sendCube(service, "import");
  await page.goto("/#/datasets/cube?process=default&tab=pores");
  await chooseList(page, "x_mm,y_mm,z_mm,Feret\n53,3,0.26,0.15\n51,1,0.05,0.08\n");
  await expect(page.getByRole("alert")).toContainText("diameter=HEADING in “Column roles”");
  await page.getByLabel("Column roles").fill("diameter=Feret");
  await expect(tile(page, "Unmatched")).toHaveText("2");
  await expect(page.getByText("The list would be refused")).toBeVisible();
  await expect(button(page, "Import the list")).toBeDisabled();

  await page.getByRole("group", { name: "Offset (mm)" }).getByLabel("x").fill("-50");
  await expect(tile(page, "Unmatched")).toHaveText("0");
  await expect(tile(page, "Detected")).toHaveText("50%");
  await checkAccessibility(page);
  await button(page, "Import the list").click();
  await expect(card(page, "ct.csv")).toContainText("−50, 0, 0 mm");

  await link(page, "Show in 3D").click();
  await expect(card(page, "3D view")).toContainText("CT pore");
  await link(page, "CT pores").click();
  await confirm(page, "Delete the list ct.csv", "Delete");
  await expect(card(page, "ct.csv")).toHaveCount(0);
});

test("a pore list labels a wall's frames, which can be clicked in 3D", async ({ page, service }) => {
  const positions =
    "frame,label,layer,y_mm,z_mm\nFrame_1,good,1,0,0\nFrame_2,good,1,2,0\nFrame_3,good,1,4,0\n";
  await writeFiles(service, { ...frameFiles("wall", 3), "labels.csv": positions });
  await service.run("import frames wall wall --labels labels.csv");
  await page.goto("/#/datasets/wall?process=default&tab=pores");
  await chooseList(page, "x_mm,y_mm,z_mm,diameter_mm\n0,2.1,0,0.3\n");
  await expect(page.getByText("1, of which 1 was good before")).toBeVisible();
  await expectToFitPhone(page);
  await page.setViewportSize({ width: 1440, height: 900 });
  await button(page, "Import the list").click();

  await link(page, "Show in 3D").click();
  await expect(card(page, "Wall map")).toContainText("CT pore");
  await expect(async () => {
    await page.getByRole("application", { name: "3D view of the wall" }).click();
    await expect(card(page, "Frame_2.csv")).toContainText("Bad", { timeout: 1000 });
  }).toPass();
  await page.getByRole("radio", { name: "Verdict" }).check();
  await expect(page.getByText("No frame has a verdict")).toBeVisible();
  await checkAccessibility(page);
});
