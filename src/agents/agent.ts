// One agent's life: asleep, or awake with a container. Whatever changes that runs in one queue, so nothing overlaps.
import { mkdir } from "node:fs/promises";
import { setImmediate as nextTick, setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { Container, Engine, EngineEvent } from "../engines/engine.ts";
import { credentialsAdvice } from "../gateway/models/choice.ts";
import type { Models } from "../gateway/models/models.ts";
import { messageOf } from "../lib/errors.ts";
import type { Caller } from "../settings/caller.ts";
import type { Callers } from "../settings/callers.ts";
import { ensureCheckout } from "./changes/checkout.ts";
import { findModel, type ModelAccess } from "./credentials.ts";
import type { AgentFolder } from "./folder.ts";
import { Guests } from "./guests.ts";
import { IdleClock } from "./idle-clock.ts";
import type { Journal } from "./journal/journal.ts";
import type { Seal } from "./portability/seal.ts";
import { AgentRecord, type IndexEntry } from "./record.ts";
import { ContainerSandbox, type ContainerServices } from "./runtime/container-sandbox.ts";
import type { Waiting } from "./runtime/sandbox.ts";
import { Suspended, Worker } from "./runtime/worker.ts";
import type { AgentEvent, AgentSummary, Choices, Entry, StreamEvent } from "./schemas.ts";
import type { Sleeper, Slots } from "./slots.ts";
import { type Delay, summaryOf } from "./summary.ts";

const TROUBLE_PAUSE_MS = 3000;
const UNWATCHED: Waiting = { signal: new AbortController().signal, onDetail() {} };
const FINAL_STATES = { started: "running", stopped: "stopped", removed: "not_found" } as const;

export interface AgentServices extends ContainerServices {
  callers: Callers;
  models: Models;
  seal: Seal;
  slots: Slots;
  /** The events are made only if somebody listens. */
  emit(events: () => AgentEvent[]): void;
  onChange(agent: Agent): void;
  logError(error: unknown, agentId: string): void;
}

export class Agent implements Sleeper {
  readonly record: AgentRecord;
  readonly sandbox: ContainerSandbox;
  /** The text that the model has written so far in its current step. */
  draft = "";
  private readonly inOrder = pLimit(1);
  private halt = new AbortController();
  private worker?: Worker;
  /** Who last gave it work. After a restart, nobody has. */
  private sender?: Caller;
  private waiting?: Delay;
  private readonly guests = new Guests();
  private readonly clock = new IdleClock();

  constructor(
    readonly id: string,
    readonly folder: AgentFolder,
    private readonly services: AgentServices,
    indexed?: IndexEntry,
  ) {
    this.record = new AgentRecord(folder, (entries) => this.committed(entries), indexed);
    this.sandbox = new ContainerSandbox(id, folder, services);
  }

  get awake(): boolean {
    return this.record.claimed || this.sandbox.status === "running";
  }

  summary(): AgentSummary {
    return summaryOf(this, this.waiting);
  }

  /** Stores a message and sets the agent to work. Sending the same id again changes nothing. */
  accept(message: { id: string; text: string; choices: Choices }, caller: Caller, prepare: () => void): void {
    const wasClaimed = this.record.claimed;
    try {
      const journal = this.claim(caller);
      if (!journal.inbox.get(message.id)) {
        prepare();
        journal.change(() => {
          journal.accept(message.id, message.text, message.choices);
          this.services.seal.renew(journal, this.id);
        });
      }
    } catch (error) {
      if (!wasClaimed) this.record.release();
      throw error;
    }
    this.sender = caller;
    this.work();
  }

  /** Takes the pending messages in order. */
  work(): void {
    const { signal } = this.halt;
    this.clock.stop();
    this.inBackground(async () => {
      // The acknowledgement goes out first.
      await nextTick();
      while (!signal.aborted) {
        try {
          if (!(await this.takeNext(signal))) return this.idle();
        } catch (error) {
          if (signal.aborted) return;
          // The journal or the folder is out of use for now, as on a full disk. The messages in it keep.
          this.wait("queued", messageOf(error));
          await sleep(TROUBLE_PAUSE_MS, undefined, { signal }).catch(() => {});
        }
      }
    });
  }

  /** Cancels every message sent so far and stops the container. Returns how many it cancelled. */
  stop(caller: Caller): Promise<number> {
    const pending = this.record.processing ? this.record.journal.inbox.pendingIds() : [];
    if (pending.length > 0) this.record.claim();
    this.halt.abort(new Error("The user stopped the agent."));
    this.halt = new AbortController();
    return this.inOrder(async () => {
      try {
        const cancelled = pending.filter((id) => this.record.journal.end(id, { state: "cancelled" }));
        if (cancelled.length > 0) await this.record.journal.sync();
        return cancelled.length;
      } finally {
        await this.sleep(caller);
      }
    });
  }

  /** Stops work for good in this host. Pending messages stay for the next. */
  async suspend(): Promise<IndexEntry | undefined> {
    this.halt.abort(new Suspended());
    await this.inOrder(() => this.sleep()).catch((error) => this.services.logError(error, this.id));
    this.record.release();
    return this.record.close();
  }

  makeRoom(): void {
    this.inBackground(async () => (this.guests.present ? undefined : this.sleep()));
  }

  /** Runs `work` with the container up, beside a turn or without one. The agent is not put to sleep meanwhile. */
  withContainer<Result>(caller: Caller, waiting: Waiting, work: () => Promise<Result>): Promise<Result> {
    const signal = AbortSignal.any([waiting.signal, this.halt.signal]);
    const wake = async (): Promise<void> => {
      signal.throwIfAborted();
      this.clock.stop();
      const profile = this.claim(caller).profile();
      this.services.onChange(this);
      await this.services.slots.take(this, caller.settings.max_awake_agents, signal);
      await mkdir(this.sandbox.kitDir, { recursive: true });
      const placement = { caller: this.sender ?? caller, profile, kitRevision: "" };
      await this.sandbox.ensureRunning(placement, { ...waiting, signal }).finally(() => this.changed());
    };
    const leave = (): void => this.inBackground(async () => (this.halt.signal.aborted ? undefined : this.idle()));
    return this.guests.visit({ inOrder: this.inOrder, wake, work, leave });
  }

  /** Every reader of `folder.workspace` calls this first. Where the engine shares no files, it fetches them. */
  async syncWorkspace(caller: Caller, path?: string, waiting: Waiting = UNWATCHED): Promise<void> {
    if (await this.sandbox.sharesFiles(caller)) return;
    await this.withContainer(caller, waiting, () => this.sandbox.pullWorkspace(path));
  }

  /** The journal, with nothing in it that this data directory did not allow. Good until the next `await`. */
  vetted(caller: Caller): Journal {
    const wasClaimed = this.record.claimed;
    try {
      return this.claim(caller);
    } finally {
      if (!wasClaimed) this.record.release();
    }
  }

  /** Takes up a container that an earlier host left. */
  discover(engine: Engine, container: Container): void {
    this.sandbox.discover(engine, container);
    if (container.running && !this.record.processing) this.idle();
    this.changed();
  }

  /** Follows what happens to the container behind the host's back. */
  hear({ type }: EngineEvent): void {
    if (type === "out_of_memory") {
      this.sandbox.noteOutOfMemory();
      return;
    }
    this.inBackground(async () => {
      if (type !== "resync" && this.sandbox.status === FINAL_STATES[type]) return;
      await this.sandbox.refresh();
      if (this.sandbox.status !== "running") await this.sleep();
      else if (!this.worker) this.idle();
    });
  }

  private async takeNext(signal: AbortSignal): Promise<boolean> {
    if (!this.record.processing) return false;
    this.clock.stop();
    const journal = this.claim(this.callers()[0] as Caller);
    const message = journal.inbox.next();
    if (!message) return false;
    this.services.onChange(this);

    const model = await this.awaitCredentials(signal);
    const caller = this.sender ?? model.caller;
    const limit = caller.settings.max_awake_agents;
    const slot = this.services.slots.take(this, limit, signal);
    if (slot) this.wait("queued", `Waiting for one of the ${limit} awake agents to finish (\`max_awake_agents\`).`);
    await slot;

    const { id, folder, sandbox } = this;
    const { models } = this.services;
    const onDetail = (detail?: string): void => this.wait("starting", detail);
    this.worker ??= new Worker({ id, folder, journal, sandbox, models, emit: (event) => this.streamed(event) });
    const prepare = async (): Promise<void> => {
      await ensureCheckout({ id, folder, journal, sandbox }, caller, { signal, onDetail });
      this.guests.open();
    };
    // An engine that has run this agent before is expected back. One that never did may not be installed.
    const waitForEngine = !this.sender || sandbox.id !== null || journal.facts.get("report") !== undefined;
    const assignment = { messageId: message.id, caller, model, waitForEngine, signal, onDetail, prepare };
    await this.worker.complete(assignment).finally(() => this.guests.close());
    return true;
  }

  private claim(caller: Caller): Journal {
    this.record.claim();
    this.services.seal.adopt(this.record.journal, this.id, caller.settings);
    return this.record.journal;
  }

  /** Keys are only ever in memory, so a host that a keyless front end restarted has to wait for them. */
  private async awaitCredentials(signal: AbortSignal): Promise<ModelAccess> {
    for (;;) {
      const profile = this.record.journal.profile();
      const access = findModel(profile, this.callers());
      if (access) return access;
      this.wait("queued", `Waiting for a client that has the model's credentials. ${credentialsAdvice(profile.model)}`);
      await this.services.callers.nextArrival(signal);
    }
  }

  private idle(): void {
    this.clock.stop();
    this.wait("starting", undefined);
    if (this.guests.present) return;
    const settings = this.callers()[0]?.settings;
    if (!settings || this.sandbox.status !== "running") {
      this.makeRoom();
      return;
    }
    const since = Math.max(Date.parse(this.record.overview().last_activity), this.guests.lastLeft);
    this.clock.start(settings, since, {
      rest: (again) => this.inBackground(async () => ((await this.worker?.rest()) === false ? again() : undefined)),
      sleep: () => this.makeRoom(),
    });
    this.services.slots.offer(this);
  }

  private async sleep(caller = this.callers()[0]): Promise<void> {
    this.clock.stop();
    // A start that was cut short may have left the container running unseen.
    const mayBeRunning = this.sandbox.status === "running" || (this.worker && this.sandbox.hasEngine);
    this.worker?.close();
    this.worker = undefined;
    try {
      if (mayBeRunning && caller) await this.sandbox.stop(caller);
    } finally {
      this.services.slots.release(this);
      if (!this.record.processing) this.record.release();
      this.waiting = undefined;
      this.changed();
    }
  }

  private callers(): Caller[] {
    return [...(this.sender ? [this.sender] : []), ...this.services.callers.recent()];
  }

  private wait(status: Delay["status"], detail: string | undefined): void {
    if (detail === this.waiting?.detail) return;
    this.waiting = detail === undefined ? undefined : { status, detail };
    this.changed();
  }

  private streamed(event: StreamEvent): void {
    const offset = this.draft.length;
    this.draft = event.type === "text" ? this.draft + event.delta : "";
    this.services.emit(() => [event.type === "text" ? { ...event, offset } : event]);
  }

  private committed(entries?: () => Entry[]): void {
    if (entries) {
      this.draft = "";
      this.services.emit(() => entries().map((entry) => ({ type: "entry", agent_id: this.id, entry })));
    }
    this.changed();
  }

  private changed(): void {
    this.services.emit(() => [{ type: "agent", agent_id: this.id, agent: this.summary() }]);
    this.services.onChange(this);
  }

  private inBackground(task: () => Promise<void>): void {
    this.inOrder(task).catch((error) => this.services.logError(error, this.id));
  }
}
