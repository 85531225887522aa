import { expect, test } from "vitest";
import { canRestartEngine, runCampaign } from "./campaign.ts";

test("a short campaign of kills loses, repeats and leaves nothing", { timeout: 300_000 }, async () => {
  const counts = await runCampaign({ seed: 7, agents: 3, messages: 24, kills: 8, restarts: canRestartEngine ? 1 : 0 });
  expect(counts.answered).toBeGreaterThan(0.75 * counts.acknowledged);
});
