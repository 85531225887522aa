import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { abortable, within } from "../../lib/async.ts";
import { messageOf, UserError } from "../../lib/errors.ts";
import { readTextIfPresent } from "../../lib/files.ts";
import type { Context } from "../context.ts";
import { isDevContainer } from "../metadata.ts";
import type { Result } from "../schema.ts";
import type { Plan } from "./plan.ts";

export interface Creation {
  plan: Plan;
  result: Promise<Result>;
  /** The latest line of progress. */
  detail: string;
  listeners: Set<(text: string) => void>;
  cancel: AbortController;
}

/** Containers in the making. Each goes on when its caller leaves, and its result is kept for a later `status`. */
export class Creations {
  readonly pending = new Map<string, Creation>();

  constructor(
    private readonly folder: string,
    private readonly onBusy: (busy: boolean) => void,
  ) {}

  async begin(plan: Plan, context: Context, work: (context: Context) => Promise<Result>): Promise<Creation> {
    const { name } = plan.spec;
    const before = [...this.pending.keys()];
    const existing = await context.engine.list();
    // Nothing is awaited from here on, so two calls cannot both take a name or the last place.
    const taken = new Set([
      ...existing.filter(isDevContainer).map((each) => each.name),
      ...before,
      ...this.pending.keys(),
    ]);
    if (taken.has(name) || existing.some((each) => each.name === name)) {
      const state = this.pending.has(name) ? "is being created. Follow it with status" : "exists. Pick another name";
      throw new UserError("conflict", `A container named ${name} ${state}.`);
    }
    const limit = context.caller.settings.max_containers;
    if (taken.size >= limit) {
      throw new UserError(
        "conflict",
        `There are ${taken.size} containers, and max_containers is ${limit}. Destroy one.`,
      );
    }

    const { promise: result, resolve } = Promise.withResolvers<Result>();
    const creation: Creation = {
      plan,
      result,
      detail: "Starting.",
      listeners: new Set(),
      cancel: new AbortController(),
    };
    const progress = (text: string) => {
      creation.detail = text;
      for (const listener of creation.listeners) listener(text);
    };
    this.forget(name);
    this.pending.set(name, creation);
    this.onBusy(true);
    const working = work({ ...context, signal: creation.cancel.signal, progress });
    resolve(this.finish(name, working));
    result.catch(() => {});
    return creation;
  }

  /** The result, or nothing if it takes longer than `seconds`. */
  async wait(creation: Creation, seconds: number, { signal, progress }: Context): Promise<Result | undefined> {
    creation.listeners.add(progress);
    try {
      return await within(seconds * 1000, abortable(creation.result, signal));
    } finally {
      creation.listeners.delete(progress);
    }
  }

  /** How the last creation of this name ended. There is nothing if the host stopped first. */
  recall(name: string): Result | undefined {
    const text = readTextIfPresent(this.fileOf(name), "report");
    return text ? JSON.parse(text) : undefined;
  }

  async cancel(name: string): Promise<void> {
    const creation = this.pending.get(name);
    creation?.cancel.abort(new UserError("conflict", `The set-up of ${name} was stopped.`));
    await creation?.result.catch(() => {});
  }

  forget(name: string): void {
    rmSync(this.fileOf(name), { force: true });
  }

  private async finish(name: string, working: Promise<Result>): Promise<Result> {
    const kept = await working.catch((error) => ({ success: false, error: messageOf(error) }));
    try {
      mkdirSync(this.folder, { recursive: true });
      writeFileSync(this.fileOf(name), JSON.stringify(kept), { mode: 0o600 });
    } finally {
      this.pending.delete(name);
      this.onBusy(this.pending.size > 0);
    }
    return working;
  }

  /** In hex, since names may differ only in case and files may not. */
  private fileOf(name: string): string {
    return join(this.folder, `${Buffer.from(name).toString("hex")}.json`);
  }
}
