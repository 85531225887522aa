import { afterAll, afterEach, beforeAll, expect, onTestFinished } from "vitest";
import { startWorld } from "./world.ts";

/** A world for the running test. The test fails if the product sent the model anything invalid. */
export async function ownWorld(options = {}) {
  const world = await startWorld(options);
  onTestFinished(async () => {
    await world.close();
    expect(world.model.rejected).toEqual([]);
  });
  return world;
}

/** One world, and an MCP client as its `user`, for all the tests of a file. It is filled in before the first. */
export function sharedWorld(options = {}) {
  const world = {};
  beforeAll(async () => {
    Object.assign(world, await startWorld(options));
    world.user = await world.mcp();
  });
  afterEach(() => {
    world.model.respond();
    expect(world.model.rejected.splice(0)).toEqual([]);
  });
  afterAll(() => world.close?.());
  return world;
}
