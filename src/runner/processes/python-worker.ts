import type { Duplex } from "node:stream";
import { supervise } from "../abort.ts";
import { Capture } from "../output.ts";
import { runnerFile } from "../runner-file.ts";
import type { Workplace } from "../workplace.ts";
import { type Job, startJob } from "./job.ts";
import { lineReader, sendLine } from "./lines.ts";
import type { Pipe } from "./pipe.ts";
import { sendSignal } from "./tree.ts";

/** How long Python gets to heed an interrupt, which keeps its state, before it is killed. A cancel cannot wait long. */
const INTERRUPT_MS = { timeout: 2000, cancel: 150 };

export interface PythonAnswer<Value> {
  value?: Value;
  /** What was printed since the last request. */
  output: string;
  problem?: string;
}

interface Running {
  job: Job;
  pipe: Pipe;
  requests: Duplex;
  receive: ReturnType<typeof lineReader>;
}

/** One of the scripts in python/, which answers requests in turn. It starts on first use, and again if it has died. */
export class PythonWorker {
  private running?: Running;
  private capture: Capture;

  constructor(
    private readonly workplace: Workplace,
    private readonly script: string,
    private readonly kind: "command" | "service",
  ) {
    this.capture = new Capture(workplace.scratch);
  }

  async ask<Value>(request: object, seconds: number, signal: AbortSignal): Promise<PythonAnswer<Value>> {
    this.running ??= await this.start();
    const { job, pipe, requests, receive } = this.running;
    let killTimer: NodeJS.Timeout | undefined;
    const stop = (): void => {
      sendSignal(-job.pid, "SIGINT");
      killTimer ??= setTimeout(job.kill, INTERRUPT_MS[signal.aborted ? "cancel" : "timeout"]);
    };
    sendLine(requests, request);
    const { value: reply, stopped } = await supervise(receive<{ value?: Value; error?: string }>(), {
      seconds,
      signal,
      stop,
    });
    clearTimeout(killTimer);
    if (reply) pipe.flush();
    else this.close();
    const output = this.capture.text();
    this.capture = new Capture(this.workplace.scratch);
    if (reply) return { value: reply.value, output, problem: stopped ?? reply.error };
    return { output, problem: `${stopped ?? `Python exited with code ${await job.exited}.`} Its state is lost.` };
  }

  close(): void {
    this.running?.job.kill();
    this.running?.pipe.drain();
    this.running = undefined;
  }

  private async start(): Promise<Running> {
    const command = ["python3", "-B", "-X", "utf8", runnerFile(`python/${this.script}`)];
    const pipe = this.workplace.pipes.open((chunk) => this.capture.write(chunk));
    const launch = this.workplace.launch(this.kind);
    const job = await pipe.attach(startJob(command, launch, ["ignore", pipe.writeEnd, pipe.writeEnd, "pipe"]));
    const requests = job.child.stdio[3] as Duplex;
    // A child that Python forked may hold the stream open after Python itself has died.
    void job.exited.then(() => requests.destroy());
    return { job, pipe, requests, receive: lineReader(requests) };
  }
}
