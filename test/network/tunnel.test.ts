// Vitest fails a run on any uncaught error, which is what would take the host down.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { Duplex, PassThrough, Readable, Transform } from "node:stream";
import { buffer } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { multiplex } from "../../src/protocol/tunnel.ts";
import { listen, startGateway, startRig } from "./rig.ts";

const ACCESS = JSON.stringify({ gitKey: "", gitOnly: false });

function frame([kind, id, body]) {
  return Buffer.concat([Buffer.of(kind, 0, 0, 0, id, 0, 0, 0, body.length), Buffer.from(body)]);
}

test("bytes arrive whole and in order, however the tunnel cuts them", async () => {
  const writes = fc.array(fc.array(fc.nat(200_000), { maxLength: 6 }), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(writes, fc.integer({ min: 500, max: 100_000 }), async (sizes, cut) => {
    const pipe = () =>
      new Transform({
        transform(chunk, _encoding, done) {
          this.push(chunk.subarray(0, 4));
          for (let at = 4; at < chunk.length; at += cut) this.push(chunk.subarray(at, at + cut));
          done();
        },
      });
    const [up, down] = [pipe(), pipe()];
    multiplex(Duplex.from({ readable: up, writable: down }), { onConnection: (echo) => echo.pipe(echo) });
    const client = multiplex(Duplex.from({ readable: down, writable: up }), {});
    const echoed = sizes.map(async (lengths) => {
      const chunks = lengths.map((length) => randomBytes(length));
      const received = await buffer(Readable.from(chunks).pipe(client.connect("")));
      return received.equals(Buffer.concat(chunks));
    });
    expect(await Promise.all(echoed)).not.toContain(false);
  });
  await fc.assert(property, { seed: 4, numRuns: 40 });
});

test("malformed frames end at most the tunnel, and calls go on", async () => {
  const requests = ["CONNECT a.test:1 HTTP/1.1\r\n\r\n", "GET http://a.test/ HTTP/1.1\r\n\r\n"];
  const body = fc.oneof(fc.uint8Array({ maxLength: 9 }), fc.constantFrom(ACCESS, ...requests));
  const frames = fc.array(fc.tuple(fc.constantFrom(0, 1, 2, 2, 2, 3, 4, 5, 6), fc.nat(1), body, fc.boolean()));
  const property = fc.asyncProperty(frames, async (sent) => {
    const { host, runner, dialled } = startGateway({ network: "none" });
    runner.tunnel.resume().write(frame([1, 1, ACCESS]));
    for (const one of sent) {
      runner.tunnel.write(frame(one));
      if (one[3]) await setImmediate();
    }
    expect(await host.remote.ping()).toBe("pong");
    expect(dialled).toEqual([]);
    host.close(new Error("done"));
  });
  await fc.assert(property, { seed: 3, numRuns: 400 });
});

test("a peer that ignores flow control loses its tunnel", async () => {
  const [up, down] = [new PassThrough(), new PassThrough()];
  const tunnel = Duplex.from({ readable: up, writable: down }).on("error", () => {});
  multiplex(tunnel, { onConnection() {} });
  up.write(Buffer.concat([frame([1, 1, ""]), ...Array(20).fill(frame([2, 1, "unread"]))]));
  await expect.poll(() => tunnel.destroyed).toBe(true);
});

test("malformed requests cost only their own connection", async () => {
  const rig = await startRig();
  const port = await listen((_request, response) => response.end("fine"));
  const line = fc.tuple(
    fc.constantFrom("GET", "POST", "CONNECT", "HEAD", "?"),
    fc.constantFrom(
      `http://a.test:${port}/`,
      `a.test:${port}`,
      "*",
      "ftp://a.test/",
      "http://[/",
      `https://a.test:${port}/`,
    ),
    fc.constantFrom(
      "",
      "content-length: 5\r\n",
      "transfer-encoding: chunked\r\n",
      "upgrade: x\r\nconnection: upgrade\r\n",
      "expect: 100-continue\r\n",
    ),
    fc.string(),
  );
  const property = fc.asyncProperty(fc.array(line, { minLength: 1, maxLength: 3 }), async (requests) => {
    const socket = connect(Number(new URL(rig.proxy.env.http_proxy).port), "127.0.0.1").on("error", () => {});
    socket.end(
      requests.map(([method, url, header, rest]) => `${method} ${url} HTTP/1.1\r\n${header}\r\n${rest}`).join(""),
    );
    await once(socket.resume(), "close").catch(() => {});
  });
  await fc.assert(property, { seed: 5, numRuns: 200 });
  expect(await rig.sh(`curl -sS http://a.test:${port}/`)).toBe("fine");
});

test("a runner that dies in mid-download leaves no connection open", async () => {
  const rig = await startRig();
  let open = 0;
  const port = await listen((_request, response) => {
    response.on("close", () => open--).write(Buffer.alloc(4_000_000));
    open++;
  });
  const downloads = ["", "--proxytunnel"].map((flag) =>
    rig.sh(`curl -s ${flag} -o /dev/null http://a.test:${port}/ || echo failed`),
  );
  await expect.poll(() => open).toBe(2);
  rig.runner.close(new Error("killed"));
  expect(await Promise.all(downloads)).toEqual(["failed", "failed"]);
  await expect.poll(() => open).toBe(0);
  await rig.sh(`curl -s http://a.test:${port}/`);
  expect(rig.proxy.takeNotices()).toEqual([expect.stringContaining("connection to the gateway is broken")]);
});

test("the gateway, not the runner, decides that an agent on an engine network gets no proxy", async () => {
  const { runner, dialled } = startGateway({ network: "stack" });
  const stream = multiplex(runner.tunnel, {}).connect(ACCESS);
  stream.write("CONNECT example.test:443 HTTP/1.1\r\n\r\n");
  expect(String((await once(stream, "data"))[0])).toContain("403 Forbidden");
  expect(dialled).toEqual([]);
});
