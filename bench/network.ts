// A large download through an agent's proxy, from a server on this machine.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { startWorld } from "../test/support/world.ts";
import { median } from "./support/measure.ts";

const MEGABYTE = Buffer.alloc(1e6, "x");

/** Downloads, then prints the bytes, the seconds, and the most KiB of memory that the runner has ever held. */
const command = (url, flags) =>
  `$ curl -fsS ${flags} -o /dev/null -w 'got %{size_download} %{time_total} ' ${url} && ` +
  `awk '/VmHWM/ { print $2 }' /proc/$PPID/status`;

export default async function network({ report }) {
  const server = createServer(({ url }, response) => {
    const megabytes = Number(url.slice(1));
    Readable.from(Array(megabytes).fill(MEGABYTE)).pipe(response.writeHead(200, { "content-length": megabytes * 1e6 }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `host.docker.internal:${server.address().port}`;
  const world = await startWorld({ recording: false, settings: { allow_private_hosts: [host] } });
  try {
    const user = await world.mcp();
    const download = async (megabytes, flags = "--proxytunnel") => {
      const reply = await user.ask("downloader", command(`http://${host}/${megabytes}`, flags));
      const [, bytes, seconds, runnerKiB] = /got (\d+) ([\d.]+) (\d+)/.exec(reply) ?? [];
      if (Number(bytes) !== megabytes * 1e6) throw new Error(`The download failed: ${reply}`);
      const hostKiB = execFileSync("ps", ["-o", "rss=", "-p", String(world.hostPid())], { encoding: "utf8" });
      return { speed: megabytes / seconds, runner: runnerKiB / 1024, host: hostKiB / 1024 };
    };

    const [small, large, huge] = [await download(1), await download(200), await download(2000)];
    for (const [kind, flags] of Object.entries({ "CONNECT, as HTTPS uses": "--proxytunnel", "plain HTTP": "" })) {
      const speeds = [];
      for (let run = 0; run < 5; run++) speeds.push((await download(200, flags)).speed);
      report(`200 MB download, ${kind}`, median(speeds), "MB/s", { atLeast: 100 });
    }
    for (const [side, memory] of Object.entries({ runner: "Runner's peak memory", host: "Host's memory" })) {
      report(`${memory}: growth from a 1 MB download to 200 MB`, large[side] - small[side], "MiB");
      report(`${memory}: growth from 200 MB to 2,000 MB`, huge[side] - large[side], "MiB", { atMost: 50 });
    }
  } finally {
    await world.close();
    server.close();
  }
}
