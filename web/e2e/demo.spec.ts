import { audit, card, confirm, expect, test } from "./support/test";

test.use({ serveFlags: ["--demo"] });

test("a newcomer lands in the demo, sees its progress, and removes it in one step", async ({ page }) => {
  await page.goto("/");
  await expect(page).toHaveURL(/process=demo/);
  await expect(card(page, /demo/).getByText("simulated", { exact: true })).toBeVisible();
  await expect(card(page, /demo/).getByRole("progressbar")).toBeVisible();
  await audit(page);
  await confirm(page, "Remove the demo", "Remove");
  await expect(page).toHaveURL(/process=default/);
  await expect(page.getByLabel("Process").getByRole("option")).toHaveText(["default"]);
});
