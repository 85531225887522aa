import type { DockerDetails, DockerEngine } from "../../engines/docker/docker-engine.ts";
import { messageOf, UserError } from "../../lib/errors.ts";
import type { Metadata } from "../metadata.ts";
import type { Environment } from "./scripts.ts";
import { Session, UnknownUser } from "./session.ts";

const LOG_LINES = 20;

interface Entry {
  /** Tells this run of the container from an earlier one, whose environment is gone. */
  run: string;
  session: Session;
  ready: Promise<Session>;
}

/** One session for each running container, opened on first use. */
export class Sessions {
  private readonly entries = new Map<string, Entry>();

  /** `environment` is asked for only when a session has to be opened. */
  open(
    engine: DockerEngine,
    { name, id, startedAt }: DockerDetails,
    metadata: Metadata,
    environment: () => Promise<Environment>,
  ): Promise<Session> {
    const key = keyOf(engine, name);
    const run = `${id} ${startedAt}`;
    const known = this.entries.get(key);
    if (known?.run === run) return known.ready;
    known?.session.close();

    const session = new Session(engine, name, metadata);
    const ready = environment()
      .then((given) => session.install(given))
      .then(
        () => session,
        async (error) => {
          if (this.entries.get(key)?.session === session) this.forget(engine, name);
          throw await explain(engine, name, error);
        },
      );
    this.entries.set(key, { run, session, ready });
    return ready;
  }

  forget(engine: DockerEngine, name: string): void {
    this.entries.get(keyOf(engine, name))?.session.close();
    this.entries.delete(keyOf(engine, name));
  }

  close(): void {
    for (const { session } of this.entries.values()) session.close();
    this.entries.clear();
  }
}

function keyOf(engine: DockerEngine, name: string): string {
  return `${engine.endpoint} ${name}`;
}

/** The code is `conflict` if the container is of no use: it has ended, or it lacks its user. */
async function explain(engine: DockerEngine, name: string, cause: unknown): Promise<UserError> {
  if (cause instanceof UnknownUser) return cause;
  const container = await engine.inspect(name);
  if (!container || container.running) {
    return new UserError("invalid", `Cannot run commands in ${name}, which takes /bin/sh. ${messageOf(cause)}`, {
      cause,
    });
  }
  const log = (await engine.logs(name, LOG_LINES)).trim().slice(-3000);
  return new UserError("conflict", `The image's own command ended ${name} (${container.exitReason}). ${log}`.trim());
}
