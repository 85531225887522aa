// The token, and the two lesser secrets that stand in for it, so that it need never be in a URL, a log or a browser.
import { createHmac, randomBytes } from "node:crypto";
import { linkSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { hasCode, UserError } from "../lib/errors.ts";
import { readText, writeAtomically } from "../lib/files.ts";
import { isToken } from "../lib/token.ts";

const LINK_GRACE_MS = 10 * 60_000;

const randomSecret = (): string => randomBytes(32).toString("base64url");

/** The data directory's own token, made on first use. */
export function storedToken(dataDir: string): { token: string; file: string } {
  const file = join(dataDir, "console.token");
  const candidate = `${file}.${process.pid}`;
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  writeAtomically(candidate, `${randomSecret()}\n`);
  try {
    // Unlike a rename, a link never replaces the token of a console that got there first.
    linkSync(candidate, file);
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  } finally {
    rmSync(candidate);
  }
  const token = readText(file, "token file").trim();
  if (!token) throw new UserError("invalid", `The token file ${file} is empty. Delete it to get a new token.`);
  return { token, file };
}

export class Credentials {
  /** Goes in the printed link. It signs a browser in, until ten minutes after it first does. */
  readonly linkCode = randomSecret();
  private linkExpiry = Number.POSITIVE_INFINITY;

  constructor(private readonly token: string) {}

  accepts(secret: string | undefined): boolean {
    return isToken(secret, this.token);
  }

  acceptsForSignIn(secret: string | undefined): boolean {
    if (!isToken(secret, this.linkCode)) return this.accepts(secret);
    this.linkExpiry = Math.min(this.linkExpiry, Date.now() + LINK_GRACE_MS);
    return Date.now() < this.linkExpiry;
  }

  /** The cookie of the browser that has this key. It outlasts a restart, and ends when the token changes. */
  cookieFor(key: string): string {
    return createHmac("sha256", this.token).update(`browser ${key}`).digest("base64url");
  }
}
