// `npx tsx test/web/screenshots.ts FOLDER`, after a build: every view in both themes and at phone width.
import { join } from "node:path";
import { startWorld } from "../support/world.ts";
import { launchBrowser, openConsole } from "./browser.ts";
import { startConsole } from "./console.ts";
import { setScene, VIEWS, visit } from "./scene.ts";

const LOOKS = {
  light: { colorScheme: "light" },
  dark: { colorScheme: "dark" },
  phone: { colorScheme: "light", viewport: { width: 390, height: 800 }, isMobile: true },
};

const [folder] = process.argv.slice(2);
if (!folder) throw new Error("Name a folder for the screenshots.");
const world = await startWorld();
const [web, browser] = await Promise.all([startConsole(world), launchBrowser()]);
try {
  const pages = [];
  for (const [look, options] of Object.entries(LOOKS)) pages.push([look, await openConsole(browser, web, options)]);
  const shoot = (name, prepare) =>
    Promise.all(
      pages.map(async ([look, page]) => {
        await prepare(page);
        await page.screenshot({ path: join(folder, `${name}-${look}.png`), animations: "disabled" });
      }),
    );
  await shoot("welcome", (page) => page.getByText("Container engine").waitFor());
  await setScene(world, await world.mcp());
  await shoot("agents", (page) => page.show("/agents"));
  for (const [name, view] of Object.entries(VIEWS)) await shoot(name, (page) => visit(page, view));
  await shoot("sign-in", async (page) => {
    await page.context().clearCookies();
    await page.reload();
    await page.getByLabel("Token").waitFor();
  });
} finally {
  await Promise.all([browser.close(), web.stop()]);
  await world.close();
}
