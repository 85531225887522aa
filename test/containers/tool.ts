import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** Long enough for a first build. */
export const PATIENT = { timeout: 900_000 };

/** A container's name is the whole engine's, which other test files, other runs and what they left behind share. */
export function unique(name) {
  return `${name}-${randomBytes(4).toString("hex")}`;
}

export function baseImage(world) {
  return world.env.CONTAINERIZED_AGENTS_IMAGE ?? "docker.io/library/node:24-trixie";
}

/** The `containers` tool of a world's MCP client, or of another. */
export function toolOf(world, user = undefined) {
  const call = (operation, input = {}, options = {}) =>
    (user ?? world.user).call("containers", { operation, ...input }, { ...PATIENT, ...options });
  const tool = {
    call,
    /** On the base image unless there is a purpose. It stays until the world closes. */
    keep: (input = {}) =>
      call("create", { ...(input.purpose ? {} : { image: baseImage(world) }), timeout: 900, ...input }),
    /** The same, for the running test only. */
    async create(input = {}) {
      const created = await tool.keep(input);
      onTestFinished(() => call("destroy", { container: created.container, force: true }));
      return created;
    },
    exec: (container, command, more = {}) => call("exec", { container, command, ...more }),
    /** The stdout of a command that must succeed. */
    async output(container, command, more = {}) {
      const { returncode, stdout, stderr } = await tool.exec(container, command, more);
      if (returncode !== 0) throw new Error(`${command} exited with ${returncode}: ${stdout}${stderr}`);
      return stdout.trim();
    },
  };
  return tool;
}

export function stepOf({ provisioning_report }, name) {
  return provisioning_report.find((step) => step.name === name);
}

export function git(world, cwd, ...args) {
  const options = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always"];
  return execFileSync("git", [...options, ...args], { cwd, env: world.env, encoding: "utf8", stdio: "pipe" }).trim();
}

/** A repository with one commit, beside the project. */
export function repository(world, name, files) {
  const folder = join(world.root, name);
  mkdirSync(folder, { recursive: true });
  for (const [path, content] of Object.entries(files)) world.write(join(folder, path), content);
  git(world, folder, "init", "-b", "main");
  git(world, folder, "add", ".");
  git(world, folder, "commit", "--no-gpg-sign", "-m", "Start");
  return folder;
}
