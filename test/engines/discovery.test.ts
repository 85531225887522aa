// Engines that this machine cannot run are played by a local server that speaks the Engine API.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { hostUser } from "../../src/containers/runtime.ts";
import { connect } from "../../src/engines/docker/connect.ts";
import { findEndpoints } from "../../src/engines/docker/endpoints.ts";
import { Engines } from "../../src/engines/engines.ts";
import { loadCaller } from "../../src/settings/load.ts";

let home = "";
beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "csa-"));
});
afterEach(() => rmSync(home, { recursive: true, force: true }));

function write(path, content) {
  mkdirSync(dirname(join(home, path)), { recursive: true });
  writeFileSync(join(home, path), content);
  return join(home, path);
}

async function pretendEngine(path, { version = {}, info = {} } = {}) {
  const requests = [];
  const answers = { "/version": { ApiVersion: "1.41", MinAPIVersion: "1.12", ...version }, "/info": info };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (!answers[request.url])
      requests.push({ url: request.url, headers: request.headers, body: body && JSON.parse(body) });
    response.end(JSON.stringify(answers[request.url] ?? { Id: "made" }));
  });
  mkdirSync(dirname(join(home, path)), { recursive: true });
  await once(server.listen(join(home, path)), "listening");
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  return { url: `unix://${join(home, path)}`, requests, stop };
}

/** Leaves out the machine's own sockets, which no test may touch. */
const inHome = (platform, env = {}) =>
  findEndpoints({ HOME: home, TMPDIR: home, XDG_RUNTIME_DIR: join(home, "run"), ...env }, platform).filter(({ url }) =>
    url.includes(home),
  );
const engineAt = ({ url }) => connect([{ source: "test", url }], "auto", "owner");
const podman = { version: { Components: [{ Name: "Podman Engine" }] } };
const spec = { name: "box", image: "image", labels: {}, network: "none", memoryBytes: 2 ** 30, pidsLimit: 9 };

describe("finding an engine", () => {
  test.each([
    ["Docker Desktop", "darwin", ".docker/run/docker.sock"],
    ["Docker Desktop", "linux", ".docker/desktop/docker.sock"],
    ["Colima", "darwin", ".colima/default/docker.sock"],
    ["Rancher Desktop", "darwin", ".rd/docker.sock"],
    ["OrbStack", "darwin", ".orbstack/run/docker.sock"],
    ["rootless Docker", "linux", "run/docker.sock"],
    ["rootless Podman", "linux", "run/podman/podman.sock"],
    ["a Podman machine", "darwin", "podman/podman-machine-default-api.sock"],
  ])("finds %s on %s", async (_, platform, path) => {
    const { url } = await pretendEngine(path);
    expect((await connect(inHome(platform), "auto", "owner")).endpoint).toBe(url);
  });

  test("prefers the current docker context, and goes on if that is down", async () => {
    const [chosen, usual] = [await pretendEngine("chosen.sock"), await pretendEngine(".rd/docker.sock")];
    const id = createHash("sha256").update("work").digest("hex");
    write(`.docker/contexts/meta/${id}/meta.json`, JSON.stringify({ Endpoints: { docker: { Host: chosen.url } } }));
    write(".docker/config.json", '\uFEFF{\r\n"currentContext": "work"\r\n}');
    expect((await connect(inHome("linux"), "auto", "owner")).endpoint).toBe(chosen.url);
    chosen.stop();
    expect((await connect(inHome("linux"), "auto", "owner")).endpoint).toBe(usual.url);
    expect(() => inHome("linux", { DOCKER_CONTEXT: "typo" })).toThrow("DOCKER_CONTEXT names typo");
  });

  test("takes the kind that the settings ask for", async () => {
    await pretendEngine("run/docker.sock");
    const { url } = await pretendEngine("run/podman/podman.sock", podman);
    expect(await connect(inHome("linux"), "podman", "owner")).toMatchObject({ kind: "podman", endpoint: url });
  });

  test("lists what was tried", async () => {
    write(".rd/docker.sock", "");
    const error = await connect(inHome("linux"), "auto", "owner").catch((error) => error);
    expect(error.code).toBe("unavailable");
    expect(error.message).toContain(`${home}/.rd/docker.sock (Rancher Desktop): nothing is listening`);
    expect(error.message).toContain(`${home}/run/docker.sock (rootless Docker): no such socket`);
  });

  test("remembers an engine and not a failure, and says when it has gone", async () => {
    const engines = new Engines("owner");
    const caller = (env = {}) => loadCaller(home, { HOME: home, DOCKER_HOST: `unix://${home}/late.sock`, ...env });
    await expect(engines.for(caller())).rejects.toThrow("(DOCKER_HOST): no such socket");
    const { stop } = await pretendEngine("late.sock");
    const engine = await engines.for(caller());
    expect(await engines.for(caller({ CONTAINERIZED_AGENTS_ENGINE: "docker" }))).toBe(engine);
    stop();
    await expect(engine.list()).rejects.toMatchObject({ code: "unavailable" });
  });
});

describe("the requests that we send", () => {
  test.each([
    ["1.12", "1.41", "1.41"],
    ["1.44", "1.52", "1.47"],
    ["1.100", "1.105", "1.100"],
  ])("an engine that speaks API %s to %s is asked in %s", async (MinAPIVersion, ApiVersion, used) => {
    const pretend = await pretendEngine("a.sock", { version: { MinAPIVersion, ApiVersion } });
    await (await engineAt(pretend)).create({ ...spec, env: { A: "b" } });
    expect(pretend.requests[0].url).toBe(`/v${used}/containers/create?name=box`);
  });

  test("under SELinux our own folders are relabelled, and the user's never", async () => {
    const pretend = await pretendEngine("a.sock", { info: { SecurityOptions: ["name=selinux"] } });
    const engine = await engineAt(pretend);
    await engine.create({ ...spec, workspace: { host: "/ours", container: "/w" } });
    await engine.create({
      ...spec,
      mounts: [{ host: "/theirs", container: "/w", readOnly: false }],
      foreignMounts: true,
    });
    const [ours, theirs] = pretend.requests.map(({ body }) => body.HostConfig);
    expect(ours).toMatchObject({ Binds: ["/ours:/w:rw,z"], SecurityOpt: ["no-new-privileges"] });
    expect(theirs).toMatchObject({
      Mounts: [{ Source: "/theirs" }],
      SecurityOpt: ["no-new-privileges", "label=disable"],
    });
    expect(theirs.Binds).toBeUndefined();
  });

  test("on a rootless engine, the host's user is the container's root", async () => {
    const engine = await engineAt(await pretendEngine("a.sock", { info: { SecurityOptions: ["name=rootless"] } }));
    vi.spyOn(process, "getuid").mockReturnValue(1000);
    onTestFinished(() => vi.restoreAllMocks());
    expect(hostUser(engine)).toBe("0:0");
    expect(hostUser(await engineAt(await pretendEngine("b.sock")))).toMatch(/^1000:/);
  });

  test.each([
    [{}, { Count: -1, Capabilities: [["gpu"]] }],
    [podman, { Driver: "cdi", DeviceIDs: ["nvidia.com/gpu=all"] }],
  ])("GPUs are asked for in the engine's own way", async (kind, request) => {
    const pretend = await pretendEngine("a.sock", kind);
    await (await engineAt(pretend)).create({ ...spec, gpu: true });
    expect(pretend.requests[0].body.HostConfig.DeviceRequests).toEqual([request]);
  });

  test("a pull brings the login of that registry alone, from its credential helper", async () => {
    chmodSync(
      write("bin/docker-credential-vault", `#!/bin/sh\necho '{"Username":"me","Secret":"for-'$(cat)'"}'\n`),
      0o755,
    );
    write(".docker/config.json", JSON.stringify({ credHelpers: { "registry.example": "vault" } }));
    const pretend = await pretendEngine("a.sock");
    const { images } = await engineAt(pretend);
    const env = { HOME: home, PATH: `${home}/bin:${process.env.PATH}` };
    for (const image of ["registry.example/app", "postgres:17"]) await images.pull(image, env, () => {});
    const [own, other] = pretend.requests.map(({ headers }) => headers["x-registry-auth"]);
    expect(JSON.parse(atob(own))).toMatchObject({ username: "me", password: "for-registry.example" });
    expect(other).toBeUndefined();
  });
});
