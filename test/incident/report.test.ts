import { readFileSync } from "node:fs";
import { AxeBuilder } from "@axe-core/playwright";
import { chromium } from "playwright-core";
import { afterAll, expect, test } from "vitest";
import { renderReport, run } from "../../src/incident/index.ts";
import { ALL_READS, action, programFrom } from "./fixtures.ts";

const example = (name) => JSON.parse(readFileSync(`examples/incident/${name}.json`, "utf8"));
const browser = await chromium.launch({
  executablePath: programFrom("dev-program", "chromium", "chromium"),
});
afterAll(() => browser.close());

async function open(result) {
  const page = await (await browser.newContext({ offline: true })).newPage();
  await page.setContent(await renderReport(result));
  return page;
}

test("the page shows findings, the CPU curve, one timeline and the receipts", async () => {
  const findings = [{ text: "CPU reached 97.4% [2].", receipts: [2] }];
  const page = await open({ ...(await run(example("bad-deploy"))), question: "Why?", findings });
  const cited = await page.locator(".findings a").getAttribute("href");
  expect(await page.locator(cited).innerText()).toContain("metrics.read");
  expect(await page.getByRole("img").getAttribute("aria-label")).toContain("peak of 97.4%");
  expect((await page.locator(".curve").getAttribute("d")).match(/[ML]/g)).toHaveLength(30);
  const times = await page.locator(".timeline time").allInnerTexts();
  expect(times).toHaveLength(10);
  expect(times).toEqual(times.toSorted());
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
});

test("a recording of any shape is shown as it is", async () => {
  const page = await open(await run(example("repeat")));
  expect(await page.locator("pre").last().innerText()).toContain('"errors": 3');
  expect(await page.locator("#receipt-3").innerText()).toContain("From the cache");
});

test("text from logs, users and models stays text", async () => {
  const text = `"'></title></svg></pre><script>document.title = 1</script><img src="x"> &amp;`;
  const payload = example("bad-deploy");
  const { billing } = payload.recordings;
  billing["logs.read"].events[0].message = text;
  billing["inventory.list"].status = text;
  const result = await run({
    scope: [text],
    plan: ALL_READS.map(({ operation }) => action(operation, text)),
    recordings: { [text]: billing },
    recording_notes: { [text]: { "logs.read": { cut: [text], region: text } } },
  });
  const findings = [{ text: `${text} \`${text}\``, receipts: [] }];
  const page = await open({ ...result, reason: text, question: text, rejections: [text], findings });
  expect(await page.locator("script, img, [src], link").count()).toBe(0);
  expect(await page.title()).toBe(`Incident report: ${text}`);
  expect(await page.locator("li.log .message").first().innerText()).toBe(text);
});
