// An engine's exec costs some 50 ms, and a command in a shell that is already open a tenth of that.
import { randomBytes } from "node:crypto";
import type { Readable } from "node:stream";
import type { ContainerProcess } from "../../engines/engine.ts";
import { within } from "../../lib/async.ts";
import type { Output } from "./output.ts";

const CODE_DIGITS = 3;
const IDLE = 999;
/** How long after a script's end its pipes may stay open before a leftover process is taken to hold them. */
const LEFTOVER_MS = 50;

/** A `sh` in a container that runs one script after another. */
export class Shell {
  usable = true;
  private readonly mark = `csa-${randomBytes(12).toString("hex")}`;
  private readonly stdout: MarkedStream;
  private readonly stderr: MarkedStream;

  constructor(private readonly process: ContainerProcess) {
    this.stdout = new MarkedStream(process.stdout, this.mark);
    this.stderr = new MarkedStream(process.stderr, this.mark);
    process.stdout.on("end", () => this.close());
  }

  /** Resolves to the exit code when the script ends, whatever it leaves running; to nothing if the shell is lost. */
  async run(script: string, stdout: Output, stderr: Output): Promise<number | undefined> {
    // Each script gets pipes of its own. A server that it leaves behind then prints into those and not into the next
    // script's output, and the second `cat` keeps it from a broken pipe once this shell is closed.
    const relay = "{ cat || cat >/dev/null; }";
    const report = (code: string) => `printf '${this.mark}%0${CODE_DIGITS}d' ${code}`;
    const body = `( ${script}\n) </dev/null 3>&-; ${report("$?")}; ${report("0")} >&2`;
    this.process.stdin.write(`{ { ${body}; } 2>&1 1>&3 | ${relay} >&2; } 3>&1 | ${relay}; ${report(`${IDLE}`)}\n`);

    const errorsEnd = this.stderr.next(stderr);
    const code = await this.stdout.next(stdout);
    if (code === IDLE) this.close();
    await errorsEnd;
    if (code === IDLE || (await within(LEFTOVER_MS, this.stdout.next())) !== IDLE) this.close();
    return code === IDLE ? undefined : code;
  }

  close(): void {
    this.usable = false;
    this.process.close();
  }
}

/** A stream of text that is divided by marks, each followed by a number. */
class MarkedStream {
  private held = "";
  private ended = false;
  private reader?: { output?: Output; resolve: (code: number | undefined) => void };

  constructor(
    stream: Readable,
    private readonly mark: string,
  ) {
    stream.setEncoding("utf8");
    stream.on("data", (text: string) => {
      this.held += text;
      this.advance();
    });
    stream.on("end", () => {
      this.ended = true;
      this.advance();
    });
  }

  /** Passes text to `output` up to the next mark, and gives that mark's number. */
  next(output?: Output): Promise<number | undefined> {
    return new Promise((resolve) => {
      this.reader = { output, resolve };
      this.advance();
    });
  }

  private advance(): void {
    const { reader, held, mark, ended } = this;
    if (!reader) return;
    const size = mark.length + CODE_DIGITS;
    const at = held.indexOf(mark);
    const found = at >= 0 && at + size <= held.length;
    // The last characters wait, since they may be the start of a mark.
    const textEnd = found ? at : Math.max(0, held.length - (ended ? 0 : size));
    reader.output?.add(held.slice(0, textEnd));
    this.held = held.slice(found ? at + size : textEnd);
    if (!found && !ended) return;
    this.reader = undefined;
    reader.resolve(found ? Number(held.slice(at + mark.length, at + size)) : undefined);
  }
}
