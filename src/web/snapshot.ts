import { mkdtemp, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import type { Client } from "../host/client.ts";
import { clip } from "../lib/clip.ts";

/** Proxies refuse long headers. */
const LEFT_OUT_CHARACTERS = 1000;

export async function snapshotDownload(client: Client, agent_id: string, signal: AbortSignal): Promise<Response> {
  const folder = await mkdtemp(join(tmpdir(), "csa-download-"));
  const output = join(folder, "snapshot.zip");
  try {
    for (;;) {
      const result = await client.call("snapshot_agent", { agent_id, output }, { signal });
      if (result.status === "running") continue;
      const headers = {
        "content-type": "application/zip",
        "content-length": String(result.bytes),
        "content-disposition": `attachment; filename="${agent_id}.zip"`,
        "x-left-out": encodeURIComponent(clip(result.left_out.join("\n"), LEFT_OUT_CHARACTERS).toWellFormed()),
      };
      // An open file can be read after its removal, so a download that breaks off leaves nothing behind.
      const file = await open(output);
      return new Response(Readable.toWeb(file.createReadStream()) as ReadableStream, { headers });
    }
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
