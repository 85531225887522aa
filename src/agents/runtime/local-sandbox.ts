import { spawn } from "node:child_process";
import { once } from "node:events";
import type { ContainerProcess } from "../../engines/engine.ts";
import { within } from "../../lib/async.ts";
import { packageFile } from "../../lib/package.ts";
import { runnerCommand } from "../kit/launch.ts";
import type { Placement, Sandbox } from "./sandbox.ts";

const EXIT_MS = 3000;

/** What programs need to find their way. Any other variable may be a key, and comes only through `forward_env`. */
const HARMLESS = [
  /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|XDG_\w+|CI|GITHUB_(REPOSITORY|SERVER_URL|RUN_ID))$/,
  /^(\w+_HOME|GOPATH|GOROOT|VIRTUAL_ENV|CONDA_PREFIX|NVM_DIR|PYENV_ROOT|LD_LIBRARY_PATH|PKG_CONFIG_PATH)$/,
  /^((HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE)$/i,
];

/** No sandbox at all: the runner is a process on this machine. */
export class LocalSandbox implements Sandbox {
  private running?: { end(signal: NodeJS.Signals): void; exited: Promise<unknown> };

  constructor(
    private readonly workspace: string,
    readonly kitDir: string,
  ) {}

  inside(): ReturnType<Sandbox["inside"]> {
    return { workspace: this.workspace, kitDir: this.kitDir, contained: false, canUseRoot: false };
  }

  async suits(): Promise<boolean> {
    return true;
  }

  async launch({ caller }: Placement): Promise<ContainerProcess> {
    const [shell, ...args] = runnerCommand(process.execPath, packageFile("dist/runner"));
    const env = Object.entries(caller.env).filter(([name]) => HARMLESS.some((pattern) => pattern.test(name)));
    // In a session of its own, it has no terminal to prompt at, and Ctrl-C comes to us alone.
    const child = spawn(shell as string, args, { cwd: this.workspace, env: Object.fromEntries(env), detached: true });
    await once(child, "spawn");
    const exited = once(child, "exit").then(([code]) => code ?? 137);
    this.running = { end: (signal) => child.kill(signal), exited };
    const { stdin, stdout, stderr } = child;
    stdin.on("error", () => {});
    return { stdin, stdout, stderr, exitCode: () => exited, close: () => stdin.destroy() };
  }

  execAsRoot(): never {
    throw new Error("Commands cannot run as root without a container.");
  }

  async whyEnded(): Promise<undefined> {
    return undefined;
  }

  /** On its way out, the runner ends all that it started. */
  async stop(): Promise<void> {
    if (!this.running) return;
    this.running.end("SIGTERM");
    await within(EXIT_MS, this.running.exited);
    this.running.end("SIGKILL");
  }
}
