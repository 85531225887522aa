import { AxeBuilder } from "@axe-core/playwright";
import { afterAll, beforeAll, expect, test } from "vitest";
import { sharedWorld } from "../support/use-world.ts";
import { launchBrowser, openConsole } from "./browser.ts";
import { startConsole } from "./console.ts";
import { setScene, VIEWS, visit } from "./scene.ts";

const world = sharedWorld();
let web;
let browser;
let page;
beforeAll(async () => {
  [web, browser] = await Promise.all([startConsole(world), launchBrowser(), setScene(world, world.user)]);
  page = await openConsole(browser, web);
});
afterAll(() => Promise.all([browser.close(), web.stop()]));

async function seriousFindings(axe) {
  const { violations } = await axe.setLegacyMode().analyze();
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  return serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}

test.each(Object.keys(VIEWS))("the %s view has no serious axe finding, and fits a phone", async (name) => {
  await page.setViewportSize({ width: 1280, height: 800 });
  await page.emulateMedia({ colorScheme: "light" });
  await visit(page, VIEWS[name]);
  expect(await seriousFindings(new AxeBuilder({ page }))).toEqual([]);

  await page.setViewportSize({ width: 360, height: 740 });
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await seriousFindings(new AxeBuilder({ page }).withRules("color-contrast"))).toEqual([]);
  const overflowing = await page
    .locator("html, main, .page-body, .transcript")
    .evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.className));
  expect([overflowing, page.faults]).toEqual([[], []]);
});
