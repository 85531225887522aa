import { randomBytes } from "node:crypto";
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { packageFile } from "../../src/lib/package.ts";
import { sharedWorld } from "../support/use-world.ts";
import { startConsole } from "../web/console.ts";
import { toolOf, unique } from "./tool.ts";

const BOX = unique("box");
const KEY = "sk-cut-0123456789abcdefghij";
const world = sharedWorld({ env: { DEMO_API_KEY: KEY } });
const tool = toolOf(world);
const exec = (command, more) => tool.exec(BOX, command, more);
const output = (command, more) => tool.output(BOX, command, more);
const sleepers = async (seconds) => Number((await exec(`pgrep -fc '^sleep ${seconds}$'`)).stdout);
/** Children that leave by a new session, by a new environment, and by ignoring signals. */
const escapists = (seconds) =>
  `echo started; (setsid sleep ${seconds} &); (env -i sleep ${seconds} &); trap '' TERM HUP; sleep ${seconds}`;

beforeAll(() => tool.keep({ name: BOX, user: "1234:1234", mount_cwd: false }));

describe("exec", () => {
  test("returns both outputs and the exit code, and keeps nothing for the next command", async () => {
    expect(await exec("cd /; export A=1; printf out; printf err >&2; exit 5")).toEqual({
      returncode: 5,
      stdout: "out",
      stderr: "err",
      timed_out: false,
    });
    expect(await output('echo "$PWD $A"')).toBe("/workspace");
  });

  test("runs as the user, who has a name and a home, unless as_root", async () => {
    const who = 'touch ~/file; echo "$(id -u) $(whoami) $HOME"';
    expect(await output(who)).toBe("1234 dev /home/dev");
    expect(await output("id -gn")).toBe("dev");
    expect(await output(who, { as_root: true })).toBe("0 root /root");
  });

  test("passes any text through unchanged", async () => {
    const text = fc.string({
      unit: fc.oneof(fc.constantFrom(..."'\"\\\n$`%-;"), fc.string({ unit: "grapheme", maxLength: 1 })),
    });
    await fc.assert(
      fc.asyncProperty(text, async (line) => {
        expect((await exec(`cat <<'THE END'\n${line}\nTHE END`)).stdout).toBe(`${line}\n`);
      }),
      { seed: 4, numRuns: 30 },
    );
  });

  test.each(["-x", "echo 'unclosed", "kill -9 0", "exec 1>&-; exit 1", "pkill -9 cat; sleep 0.1; exit 1"])(
    "fails %s and goes on working",
    async (command) => {
      expect((await exec(command)).returncode).not.toBe(0);
      expect(await output("echo fine")).toBe("fine");
    },
  );

  test("does not hang on a prompt, a pager or an editor", async () => {
    const commands = "git init -q r; cd r; git config user.name A; git config user.email a@b; touch f; git add f";
    const result = await exec(`read answer; cat; ${commands}; git commit; git commit -qm x; git -p log --format=%s`);
    expect(result.stdout).toBe("x\n");
  });

  test("returns when the shell exits, and a server that keeps printing lives on unheard", async () => {
    await exec("while echo tick && echo tock >&2; do echo >> /tmp/ticks; sleep 0.02; done &");
    await world.killHost();
    const ticks = async () => Number(await output("wc -l < /tmp/ticks"));
    const before = await ticks();
    await expect.poll(ticks).toBeGreaterThan(before + 20);
    expect(await exec("sleep 0.1; pkill -f 'echo [t]ick'; echo quiet")).toMatchObject({
      stdout: "quiet\n",
      stderr: "",
    });
  });

  test("at the timeout, kills all that the command started and nothing else", async () => {
    await exec("sleep 900 >/dev/null 2>&1 &");
    expect(await exec(escapists(901), { timeout: 1 })).toMatchObject({
      timed_out: true,
      returncode: -1,
      stdout: "started\n",
    });
    expect([await sleepers(900), await sleepers(901)]).toEqual([1, 0]);
  });

  test("kills the command when the client cancels, and runs others meanwhile", async () => {
    const cancel = new AbortController();
    const running = tool.call("exec", { container: BOX, command: escapists(902) }, { signal: cancel.signal });
    await expect.poll(() => sleepers(902)).toBe(3);
    cancel.abort();
    await expect(running).rejects.toThrow();
    await expect.poll(() => sleepers(902)).toBe(0);
  });

  test("bounds huge and binary output, and splits no character", async () => {
    const { stdout } = await exec("echo first; yes '€😀' | head -n 3000000 | tr -d '\\n'; echo last");
    expect(stdout).toMatch(/^first\n[€😀]+\n\[About \d+ characters left out.*\n[€😀]+last\n$/u);
    expect(stdout.length).toBeLessThan(41_000);
    expect(await exec("printf '\\342\\202'; sleep 0.05; printf '\\254\\377'")).toMatchObject({ stdout: "€\uFFFD" });
    expect((await exec("head -c 5000000 /dev/urandom")).stdout.isWellFormed()).toBe(true);
  });

  test("leaves no piece of a key where output is cut", async () => {
    const { stdout } = await exec('yes "$DEMO_API_KEY" | head -n 20000');
    expect(stdout).toContain("left out");
    expect(stdout).not.toMatch(/sk-|ghij/);
  });

  test("refuses an input that it would ignore, and a missing one", async () => {
    await expect(exec("pwd", { workdir: "/tmp" })).rejects.toThrow("exec does not take workdir");
    await expect(tool.call("exec", { container: BOX })).rejects.toThrow("command");
    await expect(tool.exec("../box", "pwd")).rejects.toThrow("container");
  });
});

describe("jobs and health checks", () => {
  test.each([false, true])("cancelling a job kills its descendants (as_root: %s)", async (as_root) => {
    const { job_id, pid } = await tool.call("exec_background", { container: BOX, command: escapists(903), as_root });
    const job = { container: BOX, job_id };
    await expect.poll(() => sleepers(903)).toBe(3);
    expect(await output(`stat -c %u /proc/${pid}`)).toBe(as_root ? "0" : "1234");
    expect(await tool.call("exec_cancel", job)).toMatchObject({ cancelled: true });
    await expect.poll(() => sleepers(903)).toBe(0);
    expect(await tool.call("exec_poll", job)).toMatchObject({ running: false, exit_code: 137, output: "started\n" });
    expect(await tool.call("exec_cancel", job)).toMatchObject({ cancelled: false });
  });

  test("status lists the jobs, newest first", async () => {
    const { job_id } = await tool.call("exec_background", { container: BOX, command: "echo 'a\\b'\nexit 6" });
    await expect
      .poll(async () => (await tool.call("status", { container: BOX })).jobs)
      .toMatchObject([{ job_id, command: "echo 'a\\b' exit 6", running: false, exit_code: 6 }, {}, { exit_code: 137 }]);
  });

  test("an unknown job is an error", async () => {
    await expect(tool.call("exec_poll", { container: BOX, job_id: "abc" })).rejects.toThrow(`${BOX} has no job abc`);
  });

  test("wait_healthy repeats until the check passes, or gives the last error", async () => {
    const wait = (health_command) =>
      tool.call("wait_healthy", { container: BOX, health_command, interval: 0, retries: 3 });
    expect(await wait("echo >> /tmp/n; [ $(wc -l < /tmp/n) = 2 ]")).toMatchObject({ healthy: true, attempts: 2 });
    expect(await wait("echo refused >&2; exit 7")).toMatchObject({
      healthy: false,
      attempts: 3,
      last_error: "Exit code 7: refused",
    });
  });
});

describe("copies", () => {
  const copyIn = (host_path, container_path) => tool.call("copy_in", { container: BOX, host_path, container_path });
  const copyOut = (container_path, host_path) => tool.call("copy_out", { container: BOX, container_path, host_path });
  const here = (path) => join(world.cwd, path);

  test("a folder goes in and comes out as it was, with awkward names", async () => {
    const name = "-a 'b\"\n$(c)é";
    const data = randomBytes(300_000);
    chmodSync(world.write(`@tree/${name}`, data), 0o755);
    mkdirSync(here("@tree/empty"));
    symlinkSync(name, here("@tree/link"));
    mkdirSync(here("@tree/sub"));
    symlinkSync("../link", here("@tree/sub/up"));

    await copyIn("@tree", name);
    expect(await output("find /workspace/-a* ! -user 1234 | wc -l")).toBe("0");
    expect(await copyOut(name, "back")).toMatchObject({ success: true });
    expect(readFileSync(here("back/sub/up")).equals(data)).toBe(true);
    expect(statSync(here("back/empty")).isDirectory()).toBe(true);
    expect(statSync(here(`back/${name}`))).toMatchObject({ mode: 0o100755, uid: process.getuid() });
    expect(readlinkSync(here("back/link"))).toBe(name);
  });

  test("a copy goes into a folder that exists, and a dot means the contents", async () => {
    world.write("src/one", "1");
    await output("mkdir into");
    await copyIn("src", "into");
    await copyIn("src/.", "into");
    expect(await output("find into -type f | sort")).toBe("into/one\ninto/src/one");
    world.write("results/kept", "");
    await copyOut("into/src", "results");
    await copyOut("into/.", "results");
    expect(["kept", "one", "src/one"].map((path) => existsSync(here(`results/${path}`)))).toEqual([true, true, true]);
  });

  test("copy_out follows no link on either side", async () => {
    const victim = world.write("victim", "safe");
    mkdirSync(here("dest/bait"), { recursive: true });
    symlinkSync(victim, here("dest/bait/file"));
    await output(`mkdir bait; cd bait; echo new > file; ln -s ${victim} absolute; ln -s ../../victim relative`);
    expect(await copyOut("bait", "dest")).toMatchObject({
      success: false,
      error: expect.stringContaining("Left out 2"),
    });
    expect(readFileSync(victim, "utf8")).toBe("safe");
    expect(lstatSync(here("dest/bait/file")).isFile()).toBe(true);
    expect(existsSync(here("dest/bait/relative"))).toBe(false);
  });

  test("a missing source is named", async () => {
    await expect(copyIn("absent", "/tmp")).rejects.toThrow("absent does not exist");
    await expect(copyOut("/absent", "x")).rejects.toThrow("/absent");
  });
});

describe("csa containers", () => {
  const csa = (...args) => world.cli(["containers", ...args]);

  test("creates, lists, runs and destroys", async () => {
    const typed = unique("typed");
    const flags = ["--name", typed, "--no-mount-cwd", "-e", "A=b=c", "-p", "80", "--setup", "echo set > /up"];
    expect((await csa("create", "--purpose", "clean", ...flags)).stdout).toMatch(/setup_commands +success/);
    expect((await csa("list")).stdout).toMatch(/typed-\w+ +running +clean .*->80\/tcp/);
    expect(await csa("exec", typed, "echo $A; cat /up; exit 4")).toMatchObject({ stdout: "b=c\nset\n", code: 4 });
    expect((await csa("exec", typed, "--", "printf", "%s|", "a b", "-c")).stdout).toBe("a b|-c|");
    expect(JSON.parse((await csa("destroy", typed, "--json")).stdout)).toMatchObject({ success: true });
  });

  test.each([
    [["printf", "%s|", "--version", "-h", "--json", "--as-root", "-la"], "--version|-h|--json|--as-root|-la|"],
    [["--as-root", "id", "-u"], "0\n"],
    [["id -u", "--as-root"], "0\n"],
  ])("a program keeps its own options in: exec box %j", async (words, stdout) => {
    expect(await csa("exec", BOX, ...words)).toMatchObject({ stdout, code: 0 });
  });

  test.each([[["--as-rot", "id"]], [["id -u", "--as-rot"]]])("a mistyped option is refused in: %j", async (words) => {
    expect(await csa("exec", BOX, ...words)).toMatchObject({ code: 1, stderr: expect.stringContaining("--as-rot") });
  });

  test("refuses what needs approval when there is no terminal", async () => {
    expect(await csa("destroy-all")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("require_approval_for"),
    });
  });
});

test("REST serves the containers tool and the incident reader", async () => {
  const web = await startConsole(world);
  onTestFinished(web.stop);
  const containers = (operation, input) => web.json("POST", "/api/containers", { operation, ...input });
  expect(await containers("exec", { container: BOX, command: "echo $DEMO_API_KEY; exit 2" })).toEqual({
    code: 200,
    body: { returncode: 2, stdout: "[redacted DEMO_API_KEY]\n", stderr: "", timed_out: false },
  });
  expect(await containers("status", { container: "absent" })).toMatchObject({ code: 404 });
  expect(await containers("destroy_all", { confirm: true })).toMatchObject({ code: 403 });

  const sample = JSON.parse(readFileSync(packageFile("examples/incident/repeat.json"), "utf8"));
  const inspect = (more) => web.json("POST", "/api/inspect_incident", { ...sample, ...more });
  expect(await inspect()).toMatchObject({
    code: 200,
    body: { state: "completed", receipts: [{ attempts: 1 }, { attempts: 1 }, { attempts: 0, cached: true }] },
  });
  expect(await inspect({ scope: ["other"] })).toMatchObject({
    code: 400,
    body: { error: expect.stringContaining("outside the scope") },
  });
});
