// The web console in Chromium, with 1,000 agents and a conversation of 10,000 messages.
import { seedAgent } from "../test/support/seed.ts";
import { startWorld } from "../test/support/world.ts";
import { launchBrowser, openConsole } from "../test/web/browser.ts";
import { startConsole } from "../test/web/console.ts";
import { median, RUNS } from "./support/measure.ts";

export default async function web({ report }) {
  const world = await startWorld({ recording: false });
  seedAgent(world.dataDir, "long", 10_000);
  for (let index = 1; index < 1000; index++) seedAgent(world.dataDir, `agent-${index}`, 2);
  const [server, browser] = await Promise.all([startConsole(world), launchBrowser()]);
  try {
    const page = await openConsole(browser, server);
    const session = await page.context().newCDPSession(page);
    const loads = async (path, selector, text) => {
      const times = [];
      for (let run = 0; run < RUNS; run++) {
        await page.goto("about:blank");
        await session.send("Network.clearBrowserCache");
        const began = Date.now();
        await page.goto(`${server.origin}/#${path}`, { waitUntil: "commit" });
        times.push((await painted(page, selector, text)) - began);
      }
      return median(times);
    };
    report("Console usable, inbox of 1,000 agents", await loads("/", ".item", "Reply"), "ms", { atMost: 1000 });
    const conversation = await loads("/agents/long", ".reply", "Reply 4999.");
    report("Console usable, 10,000 messages", conversation, "ms", { atMost: 1000 });

    const user = await world.mcp();
    let reply = "Builds the image.";
    world.model.respond(() => ({ text: reply }));
    await user.ask("long", "Go on.");
    const delays = [];
    for (let run = 0; run < RUNS; run++) {
      reply = `Fresh ${run}.`;
      await page.waitForTimeout(500);
      const [shown] = await Promise.all([painted(page, ".reply", reply), user.ask("long", "Go on.")]);
      const { messages } = await user.call("get_messages", { agent_id: "long" });
      delays.push(shown - Date.parse(messages[0].created_at));
    }
    report("A stored reply shows in the console", median(delays), "ms", { atMost: 100 });
  } finally {
    await Promise.all([browser.close(), server.stop()]);
    await world.close();
  }
}

/** When the first frame with this text was drawn. */
function painted(page, selector, text) {
  return page.evaluate(
    async ([selector, text]) => {
      const deadline = Date.now() + 60_000;
      do {
        if (Date.now() > deadline) throw new Error(`"${text}" never showed.`);
        await new Promise(requestAnimationFrame);
      } while (![...document.querySelectorAll(selector)].some((one) => one.textContent.includes(text)));
      await new Promise(setTimeout);
      return Date.now();
    },
    [selector, text],
  );
}
