import type { DockerEngine } from "../engines/docker/docker-engine.ts";
import type { Caller } from "../settings/caller.ts";
import type { Policy } from "./policy.ts";

/** One call of the `containers` tool. */
export interface Context {
  engine: DockerEngine;
  caller: Caller;
  policy: Policy;
  signal: AbortSignal;
  progress(text: string): void;
}
