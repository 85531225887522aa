import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, statSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { quote } from "../../src/lib/quote.ts";
import { isRunning, ownRig, sharedRig, toolUse } from "./rig.ts";

const rig = sharedRig();
const fileIn = (text) => /\/\S+\.log/.exec(text)[0];

test("a command gives its output in order, and a failure gives its exit code", async () => {
  expect(
    await rig.call("shell", { command: "pwd; echo two > /dev/stderr; echo three | tee /dev/stdout; exit 3" }),
  ).toMatchObject({
    status: "error",
    text: `${rig.workspace}\ntwo\nthree\nthree\n[Exit code 3.]`,
  });
  expect(await rig.shell("kill -9 $$")).toBe("[Exit code 137.]");
  expect(await rig.shell("pwd", { cwd: "missing" })).toBe(`There is no folder ${rig.workspace}/missing.`);
  expect(await rig.shell("pwd", { cwd: "/dev/null" })).toBe("There is no folder /dev/null.");
  expect(await rig.shell("id", { as_root: true })).toMatch(/as_root is not one of/);
});

test.each([
  ["a prompt", "read answer || echo unanswered", /unanswered/],
  ["a terminal prompt", "read answer < /dev/tty", /Exit code 1/],
  ["a pager", "git init -q paged && git -C paged -p status", /No commits yet/],
  [
    "an editor",
    "git init -q edited && git -C edited -c user.name=a -c user.email=a@b commit --allow-empty",
    /empty commit message/,
  ],
])("a command that opens %s does not hang", async (_, command, expected) => {
  expect(await rig.shell(command, { timeout: 20 })).toMatch(expected);
});

test("the call returns when the shell exits, and a server that it left keeps printing to a log", async () => {
  const text = await rig.shell("while echo tick; do sleep 0.01; done & echo $! > server; echo started");
  expect(text).toMatch(/started\n(tick\n)*\[Something is still running/);
  await expect.poll(() => rig.read(fileIn(text))).toContain("tick\ntick\n");
  expect(await rig.shell("sleep 0.05; kill $(cat server); echo alone")).toBe("alone\n");
});

test("a background command logs its output and its end, and can be ended as the result says", async () => {
  const text = await rig.shell("echo up; sleep 7101; true", { background: true });
  await expect.poll(() => rig.read(fileIn(text))).toBe("up\n");
  expect(await rig.runner.holdsState()).toBe(true);
  await rig.shell(/kill -- -\d+/.exec(text)[0]);
  await expect.poll(() => rig.read(fileIn(text))).toContain("[Exit code 143.]");
  await expect.poll(() => rig.runner.holdsState()).toBe(false);
});

test("a background program is the process that the result names", async () => {
  const [, pid] = /process (\d+)/.exec(await rig.shell("sleep 7106", { background: true }));
  await expect.poll(() => isRunning("sleep 7106")).toBe(true);
  await rig.shell(`kill ${pid}`);
  await expect.poll(() => isRunning("sleep 7106")).toBe(false);
});

test("a timeout leaves none of the command's descendants, spares earlier ones, and returns the output so far", async () => {
  await rig.shell("sleep 7102 & echo $! > earlier");
  const daemon = `python3 -c 'import subprocess as s; s.Popen(["sleep", "7103"], start_new_session=True)'`;
  const command = `trap '' TERM; ${daemon}; (env -i sleep 7103 &); echo partial; sleep 7103 | cat`;
  expect(await rig.shell(command, { timeout: 2 })).toBe("partial\n[Timed out after 2 seconds.]");
  await expect.poll(() => isRunning("sleep 7103")).toBe(false);
  expect(await rig.shell("kill $(cat earlier) && echo spared")).toBe("spared\n");
});

test("long output shows its start and end, and is whole in a file outside the workspace", async () => {
  const text = await rig.shell("seq 200000");
  expect(text).toMatch(/^1\n2\n.*cut here.*\n199999\n200000\n$/s);
  expect(text.length).toBeLessThan(31_000);
  expect(fileIn(text).startsWith(rig.workspace)).toBe(false);
  expect(await rig.shell(`seq 200000 | cmp - ${fileIn(text)} && echo same`)).toBe("same\n");
});

test("huge output is bounded on disk, and old outputs make room for new ones", async () => {
  const text = await rig.shell("head -c 100000000 /dev/zero; echo end");
  expect(text).toMatch(/Output of 100000004 bytes.*first 64 MiB.*end\n$/s);
  const file = fileIn(text);
  expect(statSync(file).size).toBe(64 * 2 ** 20);
  truncateSync(file, 300 * 2 ** 20);
  await rig.shell("seq 20000");
  expect(readdirSync(dirname(file)).map((name) => join(dirname(file), name))).not.toContain(file);
});

test("characters split between writes or at a cut stay intact, and binary output becomes text", async () => {
  expect(await rig.shell(String.raw`printf '\342\202'; sleep 0.05; printf '\254'`)).toBe("€");
  expect(await rig.shell(`python3 -X utf8 -c 'print("a" + "😀" * 20000)'`)).toMatch(/^a😀+\n\[.*\]\n😀+\n$/u);
  expect(await rig.shell(String.raw`printf 'a\0\377b'`)).toBe("a\uFFFD\uFFFDb");
});

test("quotes, newlines and a leading dash stay data", async () => {
  const cwd = `-a 'b' "c"\n$(touch ran)`;
  mkdirSync(join(rig.workspace, cwd));
  expect(await rig.shell("pwd", { cwd })).toBe(`${rig.workspace}/${cwd}\n`);
  expect(await rig.shell("--version")).toMatch(/--version: (command )?not found/);
  expect(await rig.shell(`wc -c <<'END'\n${"$'\"".repeat(100_000)}\nEND`)).toMatch(/^\s*300001\n$/);
  expect(await rig.call("shell", { command: "echo \0" })).toMatchObject({ status: "error" });
});

/** Plays one turn with a step for each command, and gives what each printed. A function runs before it gives its command. */
async function inOneTurn(...commands) {
  const step = (command) => async () => [
    toolUse("shell", { command: typeof command === "function" ? await command() : command }),
  ];
  return (await rig.play(...commands.map(step))).map(({ text }) => text);
}

test("any text reaches the shell as it was written", async () => {
  const unit = fc.constantFrom(..."'\"\\$`!\n\r\t 1a€😀\x01\x7f");
  const texts = fc.array(fc.string({ unit }), { minLength: 2, maxLength: 4 });
  const arrivesWhole = fc.asyncProperty(texts, async (all) => {
    const printed = await inOneTurn(...all.map((text) => `printf '<%s>' ${quote(text)}`));
    expect(printed).toEqual(all.map((text) => `<${text}>`));
  });
  await fc.assert(arrivesWhole, { seed: 1, numRuns: 30 });
});

test("each command of a turn has a new shell, with no arguments and its own line numbers", async () => {
  const printed = await inOneTurn("cd /; export LEFT=over", 'echo "$PWD,$LEFT,$#"', "true\nno-such-program");
  expect(printed[1]).toBe(`${rig.workspace},,0\n`);
  expect(printed[2]).toMatch(/line 2: no-such-program: command not found/);
  await expect.poll(() => rig.runner.holdsState()).toBe(false);
});

test("pkill -f ends what it names, and not the command that names it", async () => {
  await rig.shell("sleep 7105", { background: true });
  await expect.poll(() => isRunning("sleep 7105")).toBe(true);
  expect(await rig.shell("pkill -f 'sleep 7105'; echo alive")).toBe("alive\n");
  await expect.poll(() => isRunning("sleep 7105")).toBe(false);
});

test("a command runs although the shell that waited for it was killed", async () => {
  const waiting = () => spawnSync("pgrep", ["-P", String(rig.child.pid), "-x", "bash"], { encoding: "utf8" }).stdout;
  const afterKill = async () => {
    await expect.poll(waiting).not.toBe("");
    process.kill(Number(waiting()), "SIGKILL");
    await expect.poll(waiting).toBe("");
    return "echo ran";
  };
  expect(await inOneTurn("true", afterKill)).toEqual(["(no output)", "ran\n"]);
});

test("commands still run after the agent clears its temporary folder", async () => {
  await rig.shell('rm -r "$TMPDIR"/csa-output-*');
  expect(await rig.shell("echo fine")).toBe("fine\n");
});

test("a workspace that the agent removed is named, and can be made again from another folder", async () => {
  const own = ownRig();
  await own.configure();
  const missing = `There is no folder ${own.workspace}.`;
  const openFiles = () => readdirSync(`/proc/${own.child.pid}/fd`).length;
  await own.shell('rmdir "$PWD"');
  const before = openFiles();
  for (let tries = 0; tries < 5; tries++) {
    expect(await own.shell("true")).toBe(missing);
    expect(await own.text("python_repl", { code: "1" })).toBe(missing);
  }
  expect(openFiles()).toBeLessThanOrEqual(before);
  await own.shell(`mkdir ${own.workspace}`, { cwd: "/" });
  expect(await own.shell("pwd")).toBe(`${own.workspace}\n`);
});

test("Python keeps its state through errors and timeouts, and shows the last expression", async () => {
  const python = (code, more = {}) => rig.text("python_repl", { code, ...more });
  rig.write("local_module.py", "value = 20");
  expect(await python("import os, local_module\nx = local_module.value\nos.system('echo child')\nx + 1")).toBe(
    "child\n21\n",
  );
  expect(await python("print('before')\n1 / 0")).toMatch(/^before\nTraceback.*1 \/ 0.*ZeroDivisionError/s);
  expect(await python("input()")).toMatch(/EOFError/);
  expect(await python("while True: pass", { timeout: 1 })).toMatch(/Timed out after 1 seconds\.\]$/);
  expect(await python("x")).toBe("20\n");
  expect(await rig.runner.holdsState()).toBe(true);
  expect(await python("x", { reset_state: true })).toMatch(/NameError/);
});

test("Python that dies or ignores a cancel is replaced, and the agent is told that its state is lost", async () => {
  expect(await rig.text("python_repl", { code: "import os; os._exit(4)" })).toMatch(
    /exited with code 4. Its state is lost/,
  );
  const code = "import os, signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\nos.system('sleep 7104')";
  const call = rig.text("python_repl", { code });
  await expect.poll(() => isRunning("sleep 7104")).toBe(true);
  await rig.runner.cancel();
  expect(await call).toMatch(/Cancelled\./);
  await expect.poll(() => isRunning("sleep 7104")).toBe(false);
  expect(await rig.text("python_repl", { code: "1 + 1" })).toBe("2\n");
});

test("a root command whose helper cannot reach the runner fails with the cause", async () => {
  const own = ownRig();
  await own.configure({ canUseRoot: true });
  own.host.execAsRoot = async ({ command: [node, helper] }) => ({
    stderr: spawnSync(node, [helper, "/missing.socket"], { encoding: "utf8" }).stderr,
  });
  expect(await own.shell("true", { as_root: true })).toMatch(/did not start.*ENOENT.*missing.socket/);
});
