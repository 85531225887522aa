// What passes between a front end and the host. The CLI loads this on every start, so it imports no library.
import { createHash, createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { AgentEvent } from "../agents/schemas.ts";
import type { Approval, ErrorCode } from "../lib/errors.ts";
import type { Build } from "../lib/package.ts";
import type { Env } from "../settings/locations.ts";

/** The content of `host.json`, which only the user can read. */
export interface HostAddress {
  pid: number;
  port: number;
  token: string;
}

export interface Greeting extends Build {
  proof: string;
}

/** Every request says who is calling, so that each front end's own directory and settings apply. */
export interface Envelope {
  id: string;
  cwd: string;
  env: Env;
  approved?: string[];
  input: unknown;
}

interface Failure {
  code: ErrorCode;
  message: string;
  approvals?: Approval[];
}

/** A call is answered in lines of JSON: any number of progress lines, then one of the others. */
export type CallLine = { progress: string } | { result: unknown } | { failure: Failure };

/** Which events a subscriber wants. Every subscriber keeps the host alive. */
export type Interest = "none" | "all" | { agent_id: string };

export type HostEvent =
  | AgentEvent
  /** Comes first, and again after each break. Events in a break are lost, so read what matters again. */
  | { type: "connected" }
  | { type: "build"; image: string; line: string; done: boolean }
  /** The host is leaving on purpose, so it should not be started again unasked. */
  | { type: "goodbye" };

/** The label value that marks a data directory's containers. The path has its links resolved. */
export function ownerOf(dataDir: string): string {
  return createHash("sha256").update(dataDir).digest("hex").slice(0, 12);
}

export function addressFile(dataDir: string): string {
  return join(dataDir, "host.json");
}

export function readAddress(dataDir: string): HostAddress | undefined {
  try {
    return JSON.parse(readFileSync(addressFile(dataDir), "utf8"));
  } catch {
    return undefined;
  }
}

/** A dead host's port can pass to any program, so a front end sends its keys only after this proof of the token. */
export function proofOf({ token, port }: HostAddress, challenge: string): string {
  return createHmac("sha256", token).update(`${port} ${challenge}`).digest("hex");
}
