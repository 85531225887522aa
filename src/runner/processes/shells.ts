// Starting a shell takes longer than most commands run, so during a turn the next one starts while the model thinks.
import { Capture, type Log } from "../output.ts";
import type { Workplace } from "../workplace.ts";
import type { Job } from "./job.ts";
import type { Pipe } from "./pipe.ts";
import { type Shell, startShell } from "./shell.ts";

interface Output {
  pipe: Pipe;
  capture: Capture;
  /** Once there is one, it takes the output in place of the capture. */
  log?: Log;
}

interface Order {
  command: string;
  cwd?: string;
  log?: Log;
}

interface Command {
  job: Job;
  output: Output;
}

type Waiting = Command & { job: Shell };

/** Runs the agent's commands, each in a new shell. */
export class Shells {
  private spare?: Promise<Waiting | undefined>;
  private soon?: NodeJS.Immediate;

  constructor(private readonly workplace: Workplace) {}

  async run({ command, cwd, log }: Order): Promise<Command> {
    const { job, output } = (cwd === undefined && (await this.takeSpare())) || (await this.start(cwd));
    output.log = log;
    job.run(command);
    return { job, output };
  }

  async runAsRoot({ command, cwd, log }: Order, signal: AbortSignal): Promise<Command> {
    const { workplace } = this;
    const output = this.openOutput();
    output.log = log;
    const order = { ...workplace.launch("command", cwd), command, output: output.pipe.path };
    return { job: await output.pipe.attach(workplace.rootJobs.start(order, signal)), output };
  }

  /** Starts a spare shell, once the last result is on its way to the host. */
  expectMore(): void {
    clearImmediate(this.soon);
    this.soon = setImmediate(() => {
      // If it cannot start, the next command tries again and tells why.
      this.spare ??= this.start().catch(() => undefined);
    });
  }

  async expectNoMore(): Promise<void> {
    clearImmediate(this.soon);
    dismiss(await this.takeSpare());
  }

  private async takeSpare(): Promise<Waiting | undefined> {
    const starting = this.spare;
    this.spare = undefined;
    const spare = await starting;
    if (spare?.job.isWaiting()) return spare;
    dismiss(spare);
  }

  private async start(cwd?: string): Promise<Waiting> {
    const output = this.openOutput();
    const { pipe } = output;
    return { job: await pipe.attach(startShell(this.workplace.launch("command", cwd), pipe.writeEnd)), output };
  }

  private openOutput(): Output {
    const { pipes, scratch } = this.workplace;
    const output: Output = {
      capture: new Capture(scratch),
      pipe: pipes.open((chunk) => (output.log ?? output.capture).write(chunk)),
    };
    return output;
  }
}

function dismiss(spare: Waiting | undefined): void {
  spare?.job.dismiss();
  spare?.output.pipe.drain();
}
