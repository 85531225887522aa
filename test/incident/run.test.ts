import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { recorder, recordingProvider, run } from "../../src/incident/index.ts";
import { ALL_READS, action } from "./fixtures.ts";

const sample = JSON.parse(readFileSync("examples/incident/repeat.json", "utf8"));
const logs = action("logs.read");
const request = (more) => ({ scope: ["billing"], plan: [logs], ...more });

/** A provider that notes its calls. */
function spy(read = async (..._call) => ({ value: { errors: 3 } })) {
  const calls = [];
  return {
    mode: "spy",
    calls,
    read(operation, resource, context) {
      calls.push({ operation, resource });
      return read(operation, resource, context);
    },
  };
}

const timeout = () => Promise.reject(new DOMException("too slow", "TimeoutError"));

test("the sample gives three results from two provider calls", async () => {
  const provider = spy(recordingProvider(sample).read);
  const result = await run(sample, provider);
  expect(provider.calls).toEqual(sample.plan.slice(0, 2));
  expect(result).toMatchObject({ schema_version: 1, state: "completed", characters: 79 });
  expect(result.results.map(({ action }) => action)).toEqual(sample.plan);
  const sha256 = createHash("sha256").update('{"errors":3}').digest("hex");
  expect(result.receipts).toMatchObject([
    { number: 1, operation: "inventory.list", resource: "billing", cached: false, attempts: 1 },
    { number: 2, cached: false, attempts: 1, attempt_log: [{ outcome: "ok" }], sha256, complete: true },
    { number: 3, cached: true, attempts: 0, attempt_log: [], sha256 },
  ]);
});

test("the cache lasts one request", async () => {
  const provider = spy();
  await run(request(), provider);
  await run(request(), provider);
  expect(provider.calls).toHaveLength(2);
});

test.each(["billing", "constructor", "__proto__"])("a missing recording of %s is named", async (resource) => {
  await expect(run({ ...sample, scope: [resource], plan: [action("metrics.read", resource)] })).rejects.toThrow(
    `There is no recording of metrics.read for "${resource}"`,
  );
});

const windowed = (start, end) => ({ aws: { billing: { region: "eu-west-1", start, end } } });

test.each([
  [{ plan: [] }, "plan: needs an action"],
  [{ plan: Array(11).fill(logs) }, "more than 10 actions"],
  [{ plan: [logs, action("service.delete")] }, '"service.delete" is not an operation'],
  [{ plan: [logs, action("logs.read", "payroll")] }, '"payroll" is outside the scope'],
  [{ plan: [logs, action("logs.read", "payroll")], max_steps: 1 }, "outside the scope"],
  [{ plan: [{ ...logs, region: "us-east-1" }] }, 'Unrecognized key: "region"'],
  [{ plan: undefined }, "either plan or question"],
  [{ question: "Why?" }, "either plan or question"],
  [{ scope: "billing" }, "scope"],
  [{ max_step: 3 }, 'Unrecognized key: "max_step"'],
  [{ retries: -1 }, "retries"],
  [{ aws: { billing: { region: "example.com/" } } }, "aws.billing.region: is not a region"],
  [windowed("2026-03-01T09:00:00", "2026-03-01T10:00:00Z"), "not a time with a time zone"],
  [windowed("2026-02-30T09:00:00Z", "2026-03-05T10:00:00Z"), '"2026-02-30T09:00:00Z" is not a time'],
  [windowed("1970-01-01T00:30:00+01:00", "2026-03-01T10:00:00Z"), "start: is before 1970"],
  [windowed("2026-03-01T09:00:00Z", "2026-03-01T10:00:00+01:00"), "end must come after start"],
  [windowed("2026-03-01T09:00:00Z", undefined), "both start and end, or neither"],
])("%j is rejected before any read", async (more, message) => {
  const provider = spy();
  await expect(run(request(more), provider)).rejects.toThrow(message);
  expect(provider.calls).toEqual([]);
});

describe("budgets", () => {
  test("the step past max_steps is not read", async () => {
    const provider = spy();
    const result = await run(request({ plan: ALL_READS, max_steps: 2 }), provider);
    expect(result).toMatchObject({ state: "budget_exhausted", reason: expect.stringContaining("max_steps is 2") });
    expect(provider.calls).toEqual(ALL_READS.slice(0, 2));
  });

  test("a value past max_chars is left out, and its receipt stays", async () => {
    const result = await run(request({ plan: ALL_READS, max_chars: 23 }), spy());
    expect(result).toMatchObject({ state: "budget_exhausted", characters: 12, results: [{}], receipts: [{}, {}] });
  });

  test("a plan that meets both budgets exactly is completed", async () => {
    const result = await run(request({ plan: ALL_READS, max_steps: 3, max_chars: 36 }), spy());
    expect(result).toMatchObject({ state: "completed", characters: 36 });
  });
});

describe("failures", () => {
  test("a provider that never answers is timed out, retried and told to stop", async () => {
    const signals = [];
    const provider = spy((_operation, _resource, { signal }) => new Promise(() => signals.push(signal)));
    const result = await run(request({ retries: 2 }), provider, { timeoutMs: 5 });
    expect(result.state).toBe("failed");
    expect(result.receipts[0].attempt_log.map(({ outcome }) => outcome)).toEqual(["timeout", "timeout", "timeout"]);
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, true, true]);
  });

  test("another error is not retried, and the reads before it are kept", async () => {
    const provider = spy(async (operation) => {
      if (operation === "metrics.read") throw new Error("Denied.");
      return { value: 1 };
    });
    expect(await run(request({ plan: ALL_READS }), provider)).toMatchObject({
      state: "failed",
      reason: 'metrics.read on "billing" failed. Denied.',
      results: [{ value: 1 }],
      receipts: [{ complete: true }, { attempts: 1, complete: false, sha256: undefined }],
    });
  });

  test("a deadline for the whole run is not retried as a timeout", async () => {
    const provider = spy(() => new Promise(() => {}));
    const result = await run(request(), provider, { signal: AbortSignal.timeout(5) });
    expect(result).toMatchObject({ state: "failed", receipts: [{ attempt_log: [{ outcome: "cancelled" }] }] });
  });
});

describe("properties", () => {
  const options = { seed: 7, numRuns: 300 };
  const scope = ["billing", "search"];
  const operations = ALL_READS.map(({ operation }) => operation);
  const good = fc.record({ operation: fc.constantFrom(...operations), resource: fc.constantFrom(...scope) });
  const budgets = {
    max_steps: fc.integer({ min: 1, max: 10 }),
    max_chars: fc.integer({ min: 1, max: 300 }),
    retries: fc.nat(3),
  };
  const validRequest = fc.record({
    scope: fc.constant(scope),
    plan: fc.array(good, { minLength: 1, maxLength: 10 }),
    ...budgets,
  });
  const outcomes = fc.array(fc.oneof(fc.constantFrom("timeout", "timeout", "error"), fc.string(), fc.double()));
  const playing = (script) =>
    spy(async () => {
      const value = script.pop() ?? null;
      if (value === "error") throw new Error("Refused.");
      return value === "timeout" ? timeout() : { value, cut: value === null ? ["Some is missing."] : [] };
    });

  test("a plan with one stray action reaches no provider", async () => {
    const stray = fc.oneof(
      fc.jsonValue(),
      fc.record({
        operation: fc.constantFrom(...operations),
        resource: fc.oneof(fc.string(), fc.constantFrom("Billing", "billing ", "bill", "*", "billing,search")),
      }),
      fc.record({ operation: fc.string(), resource: fc.constantFrom(...scope) }),
      fc.tuple(good, fc.constantFrom("region", "start", "scope")).map(([fine, key]) => ({ ...fine, [key]: "x" })),
    );
    await fc.assert(
      fc.asyncProperty(validRequest, stray, fc.nat(9), async (valid, bad, position) => {
        const provider = spy();
        const plan = valid.plan.slice(0, 9).toSpliced(position, 0, bad);
        await expect(run({ ...valid, plan }, provider)).rejects.toThrow("Invalid");
        expect(provider.calls).toEqual([]);
      }),
      options,
    );
  });

  test("the receipts' attempts are exactly the provider's calls, within every budget", async () => {
    await fc.assert(
      fc.asyncProperty(validRequest, outcomes, async (valid, script) => {
        const provider = playing([...script]);
        const { receipts, results, characters } = await run(valid, provider);
        const attempts = receipts.flatMap(({ operation, resource, attempts }) =>
          Array(attempts).fill({ operation, resource }),
        );
        expect(attempts).toEqual(provider.calls);
        expect(receipts.length).toBeLessThanOrEqual(valid.max_steps);
        expect(Math.max(...receipts.map(({ attempts }) => attempts))).toBeLessThanOrEqual(valid.retries + 1);
        expect(results.map(({ value }) => JSON.stringify(value)).join("")).toHaveLength(characters);
        expect(characters).toBeLessThanOrEqual(valid.max_chars);
      }),
      options,
    );
  });

  test("a saved run replays to the same results, however it ended", async () => {
    const essence = ({ state, reason, results, receipts }) => ({
      state,
      reason,
      results,
      receipts: receipts.map(({ sha256, complete, cut, cached }) => ({ sha256, complete, cut, cached })),
    });
    await fc.assert(
      fc.asyncProperty(validRequest, outcomes, async (valid, script) => {
        const provider = recorder(playing([...script]));
        const live = await run(valid, provider);
        const saved = JSON.parse(JSON.stringify(provider.recording(valid, live)));
        expect(essence(await run(saved))).toEqual(essence(live));
      }),
      options,
    );
  });
});
