// The SDK's credential chain reads `process.env` throughout and caches files for good, so each lookup runs in a fresh
// thread whose environment is the caller's. The thread runs this file: import it only with `import()`, which keeps it
// a file of its own in the bundle.
import { once } from "node:events";
import { parentPort, Worker, workerData } from "node:worker_threads";
import type { Env } from "../settings/locations.ts";
import { awsRequestHandler } from "./aws-http.ts";
import { send } from "./http.ts";

/** Long enough for a `credential_process` that waits for a touch of a security key. */
const TIMEOUT_MS = 120_000;

export interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}

export async function runCredentialChain(env: Env, region: string): Promise<AwsCredentials> {
  const worker = new Worker(new URL(import.meta.url), { env, workerData: { awsChainRegion: region } });
  try {
    const [credentials] = await once(worker, "message", { signal: AbortSignal.timeout(TIMEOUT_MS) });
    return credentials;
  } finally {
    void worker.terminate();
  }
}

async function lookUp(region: string): Promise<void> {
  const { defaultProvider } = await import("@aws-sdk/credential-provider-node");
  const requestHandler = awsRequestHandler((url, options) => send(process.env, url, options));
  const provider = defaultProvider({ clientConfig: { requestHandler }, parentClientConfig: { region } } as never);
  const { accessKeyId, secretAccessKey, sessionToken, expiration } = await provider();
  parentPort?.postMessage({ accessKeyId, secretAccessKey, sessionToken, expiration });
}

// A failure reaches the parent as the thread's error.
if (workerData?.awsChainRegion) void lookUp(workerData.awsChainRegion);
