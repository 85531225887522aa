import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer as createHttpServer, request } from "node:http";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { MAX_CONNECTIONS } from "../../src/protocol/tunnel.ts";
import { routeFetch } from "../../src/runner/proxy/fetch.ts";
import { listen, PUBLIC_ADDRESS, startRig } from "./rig.ts";

const hello = (request, response) => response.end(`hello ${request.headers.host}${request.url}`);
const echoServer = () => createServer({ allowHalfOpen: true }, (socket) => socket.on("error", () => {}).pipe(socket));
const portOf = (rig) => Number(new URL(rig.proxy.env.http_proxy).port);
const sha = (data) => createHash("sha256").update(data).digest("hex");

async function tunnelTo(rig, path) {
  const asking = request({ host: "127.0.0.1", port: portOf(rig), method: "CONNECT", path, agent: false }).end();
  const [answer, socket, early] = await once(asking, "connect");
  socket.allowHalfOpen = true;
  socket.on("error", () => {}).unshift(early);
  onTestFinished(() => void socket.destroy());
  return Object.assign(socket, { status: answer.statusCode });
}

async function echoes(socket, words) {
  socket.write(words);
  return String((await once(socket, "data"))[0]);
}

describe("traffic", () => {
  test.each([
    ["plain HTTP", ""],
    ["CONNECT", "--proxytunnel"],
  ])("%s reaches a public host, and the visit is reported", async (_kind, flag) => {
    const rig = await startRig();
    const port = await listen(hello);
    expect(await rig.sh(`curl -sS ${flag} 'http://Example.test:${port}/a?b=%20c'`)).toMatch(
      /^hello example.test:\d+\/a\?b=%20c$/i,
    );
    expect(rig.visits).toEqual([{ host: "example.test", port, allowed: true }]);
    expect(rig.dialled).toEqual([PUBLIC_ADDRESS]);
    expect(rig.proxy.takeNotices()).toEqual([]);
  });

  test("the agent's own servers are reached directly", async () => {
    const rig = await startRig({ network: "none" });
    const port = await listen(hello);
    expect(await rig.sh(`curl -sS http://localhost:${port}/ http://127.0.0.1:${port}/`)).toMatch(
      /hello localhost.*hello 127/,
    );
    expect(rig.visits).toEqual([]);
  });

  test.each(["", "-H 'Transfer-Encoding: chunked'", "--proxytunnel", "--http1.0"])(
    "a large body arrives whole: %s",
    async (flag) => {
      const rig = await startRig();
      const data = randomBytes(5_000_000);
      writeFileSync(join(rig.cwd, "data"), data);
      const port = await listen(async (request, response) =>
        response.write(await buffer(request), () => response.end()),
      );
      expect(await rig.sh(`curl -sS ${flag} --data-binary @data http://example.test:${port}/ | sha256sum`)).toContain(
        sha(data),
      );
    },
  );

  test("a client that sends its whole body first still hears an early answer", async () => {
    const rig = await startRig();
    const port = await listen((_request, response) => response.writeHead(413).end("too large"));
    const body = Buffer.alloc(30_000_000);
    const socket = connect(portOf(rig), "127.0.0.1");
    socket.write(`PUT http://example.test:${port}/ HTTP/1.1\r\ncontent-length: ${body.length}\r\n\r\n`);
    await new Promise((sent) => socket.write(body, sent));
    expect(await text(socket.end())).toMatch(/^HTTP\/1.1 (413|502)/);
  });

  test("a download that breaks off is not passed on as a whole one", async () => {
    const rig = await startRig();
    const port = await listen((_request, response) => response.write("part", () => response.destroy()));
    expect(await rig.sh(`curl -s http://example.test:${port}/ > /dev/null || echo failed`)).toBe("failed");
  });

  test("a client that has stopped sending still receives everything", async () => {
    const rig = await startRig();
    const socket = await tunnelTo(rig, `example.test:${await listen(echoServer())}`);
    const data = randomBytes(3_000_000);
    expect(sha(await buffer(socket.end(data)))).toBe(sha(data));
  });

  test("pipelined requests are answered in order", async () => {
    const rig = await startRig();
    const port = await listen(hello);
    const get = (n, more = "") => `GET http://example.test:${port}/${n} HTTP/1.1\r\nhost: example.test\r\n${more}\r\n`;
    const socket = connect(portOf(rig), "127.0.0.1");
    socket.write(get(1) + get(2) + get(3, "connection: close\r\n"));
    expect((await text(socket)).match(/(?<=hello example.test:\d+\/)\d/g)).toEqual(["1", "2", "3"]);
  });

  test("a reader that stalls holds back its server, and no other connection", async () => {
    const rig = await startRig();
    let sent = 0;
    let stalls = 0;
    const chunk = Buffer.alloc(65536);
    const endless = createServer((socket) => {
      const pump = () => {
        do sent += chunk.length;
        while (socket.write(chunk));
        stalls++;
      };
      socket.on("error", () => {}).on("drain", pump);
      pump();
    });
    await tunnelTo(rig, `example.test:${await listen(endless)}`);
    const other = await tunnelTo(rig, `example.test:${await listen(echoServer())}`);
    for (let turn = 0; turn < 2000; turn++) expect(await echoes(other, `turn ${turn}`)).toBe(`turn ${turn}`);
    expect(stalls).toBeGreaterThan(0);
    expect(sent).toBeLessThan(40_000_000);
  });

  test.each(["", "--proxytunnel"])("a client that leaves closes its server's connection %s", async (flag) => {
    const rig = await startRig();
    let closed = false;
    const port = await listen((_request, response) => {
      const timer = setInterval(() => response.write("x".repeat(65536)), 1);
      response.on("close", () => {
        clearInterval(timer);
        closed = true;
      });
    });
    expect(await rig.sh(`curl -s ${flag} http://example.test:${port}/ | head -c 3`)).toBe("xxx");
    await expect.poll(() => closed).toBe(true);
  });

  test("a connection past the bound is dropped with a notice, and the others go on", async () => {
    const rig = await startRig();
    const target = `example.test:${await listen(echoServer())}`;
    const open = [];
    while (open.length < MAX_CONNECTIONS) open.push(await tunnelTo(rig, target));
    await expect(tunnelTo(rig, target)).rejects.toThrow();
    expect(rig.proxy.takeNotices()).toEqual([expect.stringContaining("512 open at once")]);
    expect(await echoes(open[0], "still here")).toBe("still here");
  });

  test("more connections than the bound, each dropped, leave room for the next", async () => {
    const rig = await startRig();
    // This server never closes a connection by itself.
    const target = `example.test:${await listen(createServer({ allowHalfOpen: true }, (socket) => socket.on("error", () => {})))}`;
    for (let round = 0; round < 7; round++) {
      const sockets = await Promise.all(Array.from({ length: 100 }, () => tunnelTo(rig, target)));
      for (const socket of sockets) socket.resetAndDestroy();
    }
    expect((await tunnelTo(rig, target)).status).toBe(200);
  });

  test("the runner's own fetch goes through the proxy", async () => {
    const rig = await startRig();
    const port = await listen(hello);
    routeFetch(rig.proxy.env);
    onTestFinished(() => routeFetch({}));
    expect(await (await fetch(`http://example.test:${port}/`)).text()).toContain("hello example.test");
    expect(await (await fetch(`http://127.0.0.1:${port}/`)).text()).toContain("hello 127.0.0.1");
    expect(rig.visits).toHaveLength(1);
  });
});

describe("refusals", () => {
  test("a private address is never dialled, and the agent is told how to allow it even by curl", async () => {
    const rig = await startRig({ dns: { "wiki.corp.test": ["10.1.2.3"] } });
    const port = await listen(hello);
    const reason = `Blocked wiki.corp.test:${port}: it is a private address. To allow it, add "wiki.corp.test:${port}" to the allow_private_hosts setting.`;
    expect(await rig.sh(`curl -sS https://wiki.corp.test:${port}/`)).toContain("403");
    expect(rig.proxy.takeNotices()).toEqual([reason]);
    expect(rig.proxy.takeNotices()).toEqual([]);
    expect(await rig.sh(`curl -sS http://wiki.corp.test:${port}/`)).toBe(reason);
    expect(rig.visits[0]).toEqual({ host: "wiki.corp.test", port, allowed: false, reason });
    expect(rig.dialled).toEqual([]);
  });

  test("every spelling of loopback is refused", async () => {
    const rig = await startRig({ dns: { "localhost.": ["127.0.0.1"] } });
    const port = await listen(hello);
    for (const host of [
      "127.0.0.1",
      "2130706433",
      "0x7f.1",
      "0177.0.0.1",
      "0",
      "[::1]",
      "[::ffff:127.0.0.1]",
      "LOCALHOST.",
    ]) {
      expect((await tunnelTo(rig, `${host}:${port}`)).status, host).toBe(403);
    }
    expect(rig.dialled).toEqual([]);
  });

  test("only the addresses that were judged are dialled", async () => {
    const answers = [["192.168.0.9", PUBLIC_ADDRESS], ["192.168.0.9"]];
    const rig = await startRig({ dns: { "changing.test": () => answers.shift() } });
    const target = `changing.test:${await listen(hello)}`;
    expect([(await tunnelTo(rig, target)).status, (await tunnelTo(rig, target)).status]).toEqual([200, 403]);
    expect(rig.dialled).toEqual([PUBLIC_ADDRESS]);
  });

  test("allow_private_hosts opens the named host and port, and no more", async () => {
    const [port, other] = [await listen(hello), await listen(hello)];
    const rig = await startRig({
      env: { CONTAINERIZED_AGENTS_ALLOW_PRIVATE_HOSTS: `Mirror.test:${port}, 10.0.0.7, http://wrong/` },
      dns: { "mirror.test": ["10.0.0.5"], "a.mirror.test": ["10.0.0.5"], "db.test": ["10.0.0.7"] },
    });
    const status = async (target) => (await tunnelTo(rig, target)).status;
    expect([await status(`mirror.test:${port}`), await status(`db.test:${other}`)]).toEqual([200, 200]);
    expect([await status(`mirror.test:${other}`), await status(`a.mirror.test:${port}`)]).toEqual([403, 403]);
    expect(rig.proxy.takeNotices()[0]).toContain("Entry 3 there has no effect");
  });

  test("the user's machine goes by host.docker.internal, once allowed and never through their proxy", async () => {
    const [port, other] = [await listen(hello), await listen(hello)];
    const env = {
      CONTAINERIZED_AGENTS_ALLOW_PRIVATE_HOSTS: `host.docker.internal:${port}`,
      http_proxy: `http://proxy.test:${other}`,
    };
    const rig = await startRig({ env });
    expect(await rig.sh(`curl -sS http://host.docker.internal:${other}/`)).toContain("it is a loopback address");
    expect(await rig.sh(`curl -sS http://host.docker.internal:${port}/`)).toBe(`hello host.docker.internal:${port}/`);
    expect(rig.lookups).toEqual([]);
  });

  test("a list allows its domains and their subdomains, and others are not even looked up", async () => {
    const rig = await startRig({ network: ["example.test"], dns: { "in.example.test": ["10.0.0.1"] } });
    const port = await listen(hello);
    const statuses = [];
    for (const host of [
      "example.test",
      "a.example.test",
      "in.example.test",
      "notexample.test",
      "example.test.other.test",
    ]) {
      statuses.push((await tunnelTo(rig, `${host}:${port}`)).status);
    }
    expect(statuses).toEqual([200, 200, 403, 403, 403]);
    expect(rig.lookups).toEqual(["example.test", "a.example.test", "in.example.test"]);
    expect(rig.proxy.takeNotices()[1]).toContain('"notexample.test" in its `network` list');
  });

  test("with none, even an allowed private host is refused", async () => {
    const rig = await startRig({ network: "none", env: { CONTAINERIZED_AGENTS_ALLOW_PRIVATE_HOSTS: "mirror.test" } });
    expect(await rig.sh(`curl -sS http://mirror.test:${await listen(hello)}/`)).toContain('network is "none"');
    expect([rig.lookups, rig.dialled]).toEqual([[], []]);
  });

  test("a failure is told apart from a refusal", async () => {
    const rig = await startRig({ dns: { "gone.test": undefined } });
    expect((await tunnelTo(rig, "gone.test:443")).status).toBe(502);
    expect(rig.proxy.takeNotices()).toEqual(["Could not reach gone.test:443: getaddrinfo ENOTFOUND gone.test."]);
    expect(rig.visits).toMatchObject([{ allowed: true }]);
  });

  test.each(["example.test", "example.test:0", "example.test:99999", "user@example.test:443"])(
    "CONNECT %s is a bad request",
    async (target) => {
      const rig = await startRig();
      expect((await tunnelTo(rig, target)).status).toBe(400);
    },
  );

  test("a change of network keeps the port and the connections that are still allowed, and cuts the rest", async () => {
    const rig = await startRig();
    let received = "";
    const port = await listen(
      echoServer().on("connection", (socket) => socket.on("data", (data) => (received += data))),
    );
    const [kept, cut] = [await tunnelTo(rig, `kept.test:${port}`), await tunnelTo(rig, `cut.test:${port}`)];
    rig.policy.network = ["kept.test"];
    expect((await rig.configure()).env).toEqual(rig.proxy.env);
    cut.write("secret");
    await once(cut.resume(), "end").catch(() => {});
    expect(await echoes(kept, "fine")).toBe("fine");
    expect(received).toBe("fine");
  });
});

describe("behind the user's own proxy", () => {
  async function startUpstream(dns = {}) {
    const asked = [];
    const note = ({ method, url, headers }) => asked.push([method, url, atob(headers["proxy-authorization"].slice(6))]);
    const upstream = createHttpServer((request, response) => response.end(`cached ${note(request)}`));
    upstream.on("connect", (request, socket) => {
      note(request);
      socket.on("error", () => {});
      socket.end(request.url.startsWith("denied") ? "HTTP/1.1 407 No\r\n\r\n" : "HTTP/1.1 200 OK\r\n\r\nbanner");
    });
    const url = `http://me:p%40ss@proxy.corp.test:${await listen(upstream)}`;
    const env = { HTTP_PROXY: url, https_proxy: url, NO_PROXY: "direct.test" };
    return { asked, ...(await startRig({ env, dns: { "proxy.corp.test": ["10.9.9.9"], ...dns } })) };
  }

  test("both kinds of traffic go through it with its login, names that only it can resolve too", async () => {
    const rig = await startUpstream({ "outside.test": undefined });
    expect(await rig.sh("curl -sS http://example.test/a")).toBe("cached 1");
    expect(await text(await tunnelTo(rig, "outside.test:443"))).toBe("banner");
    expect(rig.asked).toEqual([
      ["GET", "http://example.test/a", "me:p@ss"],
      ["CONNECT", "outside.test:443", "me:p@ss"],
    ]);
    expect(JSON.stringify(rig.proxy.env)).not.toContain("corp");
  });

  test("NO_PROXY hosts are dialled directly", async () => {
    const rig = await startUpstream();
    expect(await rig.sh(`curl -sS http://direct.test:${await listen(hello)}/`)).toContain("hello");
    expect(rig.asked).toEqual([]);
  });

  test("it is not asked for private addresses or local names", async () => {
    const rig = await startUpstream({
      "mixed.test": [PUBLIC_ADDRESS, "10.0.0.1"],
      wiki: undefined,
      "db.internal": undefined,
    });
    for (const host of ["mixed.test", "wiki", "db.internal", "10.0.0.1"]) {
      expect((await tunnelTo(rig, `${host}:443`)).status, host).toBe(403);
    }
    expect(rig.dialled).toEqual([]);
  });

  test("its refusal is named, without its password", async () => {
    const rig = await startUpstream();
    await tunnelTo(rig, "denied.test:443");
    expect(rig.proxy.takeNotices()).toEqual(["Could not reach denied.test:443: the user's own proxy answered 407."]);
  });
});
