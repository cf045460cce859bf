import { checkAccessibility, button, card, confirm, expect, link, test } from "./support/test";

test.use({ serveFlags: ["--demo"] });

test("a newcomer lands in the demo, is steered out of it with real files, and removes it", async ({
  page,
}) => {
  await page.goto("/");
  await expect(page).toHaveURL(/process=demo/);
  await expect(card(page, /demo/).getByText("simulated", { exact: true })).toBeVisible();
  await expect(card(page, /demo/).getByRole("progressbar")).toBeVisible();
  await checkAccessibility(page);

  await link(page, "Import data").click();
  await expect(card(page, "Your data needs a process of its own")).toBeVisible();
  await expect(button(page, "Choose files")).toHaveCount(0);
  await button(page, "New process").click();
  await page.getByLabel("Name").fill("steel");
  await button(page, "Create").click();
  await expect(page).toHaveURL(/import\?process=steel/);
  await expect(page.getByText("Drop a folder")).toBeVisible();

  await page.goto("/#/?process=demo");
  await confirm(page, "Remove the demo", "Remove");
  await expect(page).toHaveURL(/process=default/);
  await expect(page.getByLabel("Process").getByRole("option")).toHaveText(["default", "steel"]);
});
