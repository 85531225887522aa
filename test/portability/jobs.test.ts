import { expect, test, vi } from "vitest";
import { Jobs } from "../../src/agents/jobs.ts";

const call = (more = {}) => ({ ms: 0, signal: new AbortController().signal, progress() {}, ...more });

test("slow work outlives its call, runs once, and gives its result to a later call", async () => {
  const [jobs, end, progress] = [new Jobs(), Promise.withResolvers(), vi.fn()];
  const work = vi.fn(({ onDetail }) => {
    onDetail("Halfway.");
    return end.promise;
  });
  expect(await jobs.run("a", work, call({ progress }))).toEqual({ detail: "Halfway." });
  expect(progress).toHaveBeenCalledWith("Halfway.");
  await expect(jobs.run("a", work, call({ signal: AbortSignal.abort() }))).rejects.toThrow();
  end.resolve(1);
  await new Promise(setImmediate);
  expect(await jobs.run("a", work, call())).toEqual({ done: 1 });
  expect(work).toHaveBeenCalledOnce();
  expect(await jobs.run("a", async () => 2, call())).toEqual({ done: 2 });
});

test("a failure waits for the later call too, and closing ends what still runs", async () => {
  const jobs = new Jobs();
  const work = ({ signal }) =>
    new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  await jobs.run("a", work, call());
  await jobs.close();
  await expect(jobs.run("a", async () => 1, call())).rejects.toThrow("The host stopped");
});
