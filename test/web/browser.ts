import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { packageFile } from "../../src/lib/package.ts";

export function launchBrowser() {
  const find = () => execFileSync(packageFile("scripts/dev-program"), ["chromium", "chromium"], { encoding: "utf8" });
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? find().trim() });
}

/** A new browser profile, signed in by the printed link. `page.show(path)` goes to a view. */
export async function openConsole(browser, web, options = {}) {
  const context = await browser.newContext({
    viewport: { width: 1280, height: 800 },
    reducedMotion: "reduce",
    ...options,
  });
  context.setDefaultTimeout(30_000);
  const page = await context.newPage();
  // An exception in the page, or something that the security policy had to stop.
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
  await page.goto(web.link);
  await page.getByRole("heading", { level: 1 }).waitFor();
  return Object.assign(page, { faults, show: (path) => page.goto(`${web.origin}/#${path}`) });
}
