import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { abortable } from "../../lib/async.ts";
import type { HostCalls } from "../../protocol/calls.ts";
import { runnerFile } from "../runner-file.ts";
import type { Scratch } from "../scratch.ts";
import type { Job, Launch } from "./job.ts";

/** Each keeps a call to the host open, and the host allows only so many. */
const MAX_JOBS = 16;
const KILLED = 137;
/** With the agent's own home, root would leave caches and packages there that the agent cannot write to. */
const ROOT_VARIABLES = { HOME: "/root", USER: "root", NPM_CONFIG_PREFIX: "/usr/local" };

export interface RootOrder extends Launch {
  command: string;
  /** The path of the pipe that the command writes to. */
  output: string;
}

/** Commands that run as root, each under a `root-helper` that the host starts. */
export class RootJobs {
  count = 0;

  constructor(
    private readonly host: HostCalls,
    private readonly scratch: Scratch,
  ) {}

  async start(order: RootOrder, signal: AbortSignal): Promise<Job> {
    if (this.count >= MAX_JOBS) throw new Error(`${MAX_JOBS} commands are still running as root. End one first.`);
    const { lineReader, sendLine } = await import("./lines.ts");
    const address = this.scratch.path("socket");
    const server = createServer({ allowHalfOpen: true });
    await once(server.listen(address), "listening");
    const helper = this.host.execAsRoot({
      command: [process.execPath, runnerFile("root-helper.js"), address],
      env: {},
      cwd: "/",
    });
    const failed = helper.then(({ stderr }) => {
      throw new Error(`The command did not start. ${/^\w*Error: (.*)/m.exec(stderr)?.[1] ?? stderr}`);
    });
    const connected = abortable(Promise.race([once(server, "connection"), failed]), signal);
    const [socket] = (await connected.finally(() => server.close())) as [Socket];

    this.count++;
    socket.on("end", () => socket.end()).on("close", () => this.count--);
    const receive = lineReader(socket);
    sendLine(socket, {
      ...order,
      env: { ...order.env, ...ROOT_VARIABLES, PATH: `${order.env.PATH}:/usr/sbin:/sbin` },
    });
    const { pid } = (await receive<{ pid: number }>()) ?? (await failed);
    const exited = receive<{ exitCode: number }>().then((message) => message?.exitCode ?? KILLED);
    return { pid, exited, kill: () => socket.end() };
  }
}
