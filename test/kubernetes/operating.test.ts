import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sharedWorld } from "../support/use-world.ts";

const world = sharedWorld();

test("the metrics count agents, messages, model calls and tokens", async () => {
  const scrape = async () => (await world.client.call("get_metrics", {})).text.split("\n");
  expect(await scrape()).toContain('csa_agents{status="running"} 0');
  await world.user.ask("counted", "$ true");
  const { tokens } = await world.user.agent("counted");
  world.model.respond(() => ({ status: 400 }));
  await world.user.ask("counted", "refused");

  await scrape();
  expect(await scrape()).toEqual(
    expect.arrayContaining([
      'csa_agents{status="error"} 1',
      'csa_messages_total{state="answered"} 1',
      'csa_messages_total{state="failed"} 1',
      "csa_model_calls_total 2",
      `csa_tokens_total ${tokens}`,
      expect.stringMatching(/^process_resident_memory_bytes [1-9]/),
      expect.stringMatching(/^nodejs_eventloop_lag_p99_seconds /),
    ]),
  );
});

test("the image's build context follows the settings, and replaces no file", async () => {
  const env = { ...world.env, CONTAINERIZED_AGENTS_IMAGE: "mirror.example.com/node:24" };
  expect(await world.cli(["image-context", "image"], { env })).toMatchObject({ code: 0 });
  expect((await world.cli(["image-context", "image"])).stderr).toContain("already there");
  expect(readFileSync(join(world.cwd, "image/Dockerfile"), "utf8")).toMatch(/^FROM mirror.example.com\/node:24\n/);
});
