import type { Env } from "./locations.ts";
import type { Settings } from "./schema.ts";

/**
 * The front end that asked for something. The host serves many, so code reads directories, variables and settings
 * from here and never from `process`. It holds secrets: keep it in memory and out of logs.
 */
export interface Caller {
  cwd: string;
  env: Env;
  settings: Settings;
  /** The ids of the approvals that a person gave for this one call. */
  approved: readonly string[];
}
