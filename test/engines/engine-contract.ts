import { createHash, randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { extract, pack } from "tar-stream";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";

export async function run(engine, name, script, options = {}) {
  const process = await engine.exec(name, { command: ["sh", "-c", script], ...options });
  const [stdout, stderr] = await Promise.all([text(process.stdout), text(process.stderr)]);
  return { stdout, stderr, code: await process.exitCode() };
}

/**
 * What every engine must do. Each call of `open` gives `{engine, image, dispose}` for a new owner on the same engine.
 * The image needs a shell, coreutils and tar.
 */
export function engineContract(title, open) {
  describe(`${title} as an engine`, () => {
    const workspace = mkdtempSync(join(tmpdir(), "csa-contract-"));
    let ours;
    let engine;
    let shared;

    const spec = (more = {}) => ({
      name: `contract-${randomBytes(5).toString("hex")}`,
      image: ours.image,
      labels: {},
      command: ["sleep", "infinity"],
      network: "none",
      memoryBytes: 256 * 2 ** 20,
      pidsLimit: 64,
      ...more,
    });
    const started = async (more) => {
      const { name } = await engine.create(spec(more));
      await engine.start(name);
      return name;
    };

    beforeAll(async () => {
      ours = await open();
      engine = ours.engine;
      shared = await started({ labels: { role: "shared" }, env: { FROM_SPEC: "spec" }, workdir: "/tmp" });
    }, 600_000);
    afterAll(async () => {
      await ours?.dispose();
      rmSync(workspace, { recursive: true, force: true });
    });

    test("keeps the workspace across a stop, and reports each change", async () => {
      const events = [];
      const watching = new AbortController();
      onTestFinished(() => watching.abort());
      engine.watch((event) => events.push(event), watching.signal);
      const { name, running } = await engine.create(spec({ workspace: { host: workspace, container: "/data/w" } }));
      const seen = () => events.filter((event) => event.name === name).map(({ type }) => type);
      expect(running).toBe(false);

      await engine.start(name);
      await engine.start(name);
      await run(engine, name, "echo kept > /data/w/file");
      await engine.stop(name);
      await engine.stop(name);
      expect(await engine.inspect(name)).toMatchObject({ name, running: false });
      await expect(run(engine, name, "true")).rejects.toThrow(name);

      await engine.start(name);
      expect((await run(engine, name, "cat /data/w/file; rm /data/w/file")).stdout).toBe("kept\n");
      await engine.remove(name);
      expect(await engine.inspect(name)).toBeUndefined();
      await expect.poll(seen).toEqual(expect.arrayContaining(["started", "stopped", "removed"]));
    });

    test("refuses a name that exists, and leaves that container running", async () => {
      await expect(engine.create(spec({ name: shared }))).rejects.toMatchObject({ code: "conflict" });
      expect(await engine.inspect(shared)).toMatchObject({ running: true, labels: { role: "shared" } });
    });

    test("stops and removes a missing container without complaint, and cannot start one", async () => {
      await engine.stop("contract-missing");
      await engine.remove("contract-missing");
      await expect(engine.start("contract-missing")).rejects.toMatchObject({ code: "not_found" });
    });

    test("lists by label", async () => {
      expect(await engine.list({ role: "shared" })).toMatchObject([{ name: shared, running: true }]);
      expect(await engine.list({ role: "other" })).toEqual([]);
    });

    test("hides a container from other owners", async () => {
      const other = await open();
      onTestFinished(other.dispose);
      expect(await other.engine.list()).toEqual([]);
      expect(await other.engine.inspect(shared)).toBeUndefined();
      await expect(run(other.engine, shared, "true")).rejects.toMatchObject({ code: "not_found" });
      await other.engine.stop(shared);
      await other.engine.remove(shared);
      expect((await engine.inspect(shared)).running).toBe(true);
    });

    test("gives a command its variables and folder, and returns both outputs and the exit code", async () => {
      const script = 'echo "$FROM_SPEC $FROM_EXEC $PWD"; echo problem >&2; exit 7';
      expect(await run(engine, shared, script, { env: { FROM_EXEC: "a b" }, cwd: "/usr" })).toEqual({
        stdout: "spec a b /usr\n",
        stderr: "problem\n",
        code: 7,
      });
    });

    test("carries binary data both ways", async () => {
      const data = randomBytes(8 * 2 ** 20);
      const digest = (bytes) => createHash("sha256").update(bytes).digest("hex");
      const process = await engine.exec(shared, { command: ["head", "-c", String(data.length)] });
      process.stderr.resume();
      process.stdin.write(data);
      expect(digest(await buffer(process.stdout))).toBe(digest(data));
    });

    test("holds a process back while its output is not read", async () => {
      const size = 64 * 2 ** 20;
      const process = await engine.exec(shared, { command: ["head", "-c", String(size), "/dev/zero"] });
      process.stderr.resume();
      await sleep(500);
      expect(process.stdout.readableLength).toBeLessThan(4 * 2 ** 20);
      let received = 0;
      for await (const chunk of process.stdout) received += chunk.length;
      expect(received).toBe(size);
    });

    test("closes a process's stdin when the connection is dropped", async () => {
      const process = await engine.exec(shared, { command: ["sh", "-c", "echo up; cat; touch /tmp/closed"] });
      await new Promise((resolve) => process.stdout.once("data", resolve));
      process.close();
      await expect.poll(async () => (await run(engine, shared, "test -e /tmp/closed")).code).toBe(0);
    });

    test("copies a folder in and out", async () => {
      const tar = pack();
      tar.entry({ name: "kit", type: "directory", mode: 0o755 });
      tar.entry({ name: "kit/run me", mode: 0o755 }, "#!/bin/sh\necho ran\n");
      tar.finalize();
      await engine.copyIn(shared, "/tmp", tar);
      expect((await run(engine, shared, "'/tmp/kit/run me'")).stdout).toBe("ran\n");

      const files = {};
      for await (const entry of (await engine.copyOut(shared, "/tmp/kit")).pipe(extract())) {
        files[entry.header.name.replace(/\/$/, "")] = await text(entry);
      }
      expect(files).toEqual({ kit: "", "kit/run me": "#!/bin/sh\necho ran\n" });
    });
  });
}
