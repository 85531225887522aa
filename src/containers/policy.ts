import { basename, dirname, join, sep } from "node:path";
import { type Approval, UserError } from "../lib/errors.ts";
import { isWithin, realPath } from "../lib/paths.ts";
import type { Caller } from "../settings/caller.ts";
import { homeOf, resolvePath, settingsFile } from "../settings/locations.ts";
import type { RISKS } from "../settings/schema.ts";

const SYSTEM_FOLDERS = [
  ...["/etc", "/root", "/proc", "/sys", "/dev", "/boot", "/run", "/var/run", "/var/lib", "/var/spool", "/var/log"],
  ...["/usr/bin", "/usr/sbin", "/usr/lib", "/usr/local/bin", "/bin", "/sbin", "/lib", "/Library", "/System"],
];
/** Every hidden entry of the home folder is sensitive. These are named so that what they link to is, too. */
const IN_HOME = [".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".config", ".netrc", "Library", "AppData"];

/** Collects what one call needs a person to approve, so that all of it is asked at once and before anything is done. */
export class Policy {
  private readonly needed = new Map<string, Approval & { risk: string }>();
  private sensitive?: string[];

  constructor(
    private readonly caller: Caller,
    /** The product's own state and the engine's socket: either gives control of this machine. */
    private readonly ownPaths: string[],
  ) {}

  /** `action` completes "Allow … to". */
  require(risk: (typeof RISKS)[number], action: string): void {
    const id = `${risk}: ${action}`;
    if (!this.caller.settings.require_approval_for.includes(risk) || this.caller.approved.includes(id)) return;
    this.needed.set(id, { id, risk, question: `Allow the containers tool to ${action}?` });
  }

  /** Resolves a path of this machine, links included. A sensitive one needs approval for `use`, such as "read". */
  path(path: string, use: string): string {
    const real = this.resolve(path);
    if (this.isSensitive(real)) this.require("sensitive_mounts", `${use} the sensitive path ${JSON.stringify(real)}`);
    return real;
  }

  resolve(path: string): string {
    return resolveLinks(resolvePath(path, this.caller.cwd, this.caller.env));
  }

  isSensitive(real: string): boolean {
    const { env, settings } = this.caller;
    const home = resolveLinks(homeOf(env));
    // A home such as /root or /var/lib/jenkins holds ordinary projects, like any other.
    const system = SYSTEM_FOLDERS.map(resolveLinks).filter(
      (folder) => !(isWithin(home, folder) && isWithin(real, home)),
    );
    this.sensitive ??= [
      ...IN_HOME.map((name) => join(home, name)),
      ...[env.SSH_AUTH_SOCK, env.XDG_CONFIG_HOME, env.DOCKER_CONFIG].filter((path) => path?.startsWith("/")),
      dirname(settingsFile(env)),
      ...this.ownPaths,
      ...settings.sensitive_mount_prefixes,
    ].map((path) => resolveLinks(path as string));
    return (
      isWithin(home, real) ||
      real.startsWith(`${home}${sep}.`) ||
      [...system, ...this.sensitive].some((path) => isWithin(real, path) || isWithin(path, real))
    );
  }

  enforce(): void {
    const needed = [...this.needed.values()];
    if (needed.length === 0) return;
    const risks = [...new Set(needed.map(({ risk }) => risk))].join(", ");
    throw new UserError(
      "approval_required",
      `This needs a person's approval, and nobody could be asked: ${needed.map(({ question }) => question).join(" ")} ` +
        "The user can run it with `csa containers` in a terminal, or leave " +
        `${risks} out of require_approval_for in ${settingsFile(this.caller.env)}.`,
      { approvals: needed.map(({ id, question }) => ({ id, question })) },
    );
  }
}

/** The engine may get further than this user can, so a path that cannot be read is judged by its readable start. */
function resolveLinks(path: string): string {
  try {
    return realPath(path);
  } catch {
    return join(resolveLinks(dirname(path)), basename(path));
  }
}
