// The SDK's credential chain reads `process.env` throughout and caches files for good, so each lookup runs in a fresh
// thread whose environment is the caller's. The thread runs this file: import it only with `import()`, which keeps it
// a file of its own in the bundle.
import { once } from "node:events";
import { parentPort, Worker, workerData } from "node:worker_threads";
import type { Env } from "../settings/locations.ts";
import { awsRequestHandler } from "./aws-http.ts";
import { send } from "./http.ts";

/** Long enough for a `credential_process` that waits for a touch of a security key. */
const TIMEOUT_SECONDS = 120;

export interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}

interface Lookup {
  region: string;
  /** The whole chain would hide a profile's failure, and go on to some other identity. */
  profileOnly: boolean;
}

export async function runCredentialChain(env: Env, awsLookup: Lookup): Promise<AwsCredentials> {
  // A thread would read an unset variable as the word "undefined", and take that for a key.
  const set = Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined));
  const worker = new Worker(new URL(import.meta.url), { env: set, workerData: { awsLookup } });
  const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  try {
    const [credentials] = await once(worker, "message", { signal });
    return credentials;
  } catch (error) {
    throw signal.aborted ? new Error(`their source gave no answer in ${TIMEOUT_SECONDS} seconds`) : error;
  } finally {
    void worker.terminate();
  }
}

async function lookUp({ region, profileOnly }: Lookup): Promise<void> {
  const source = profileOnly
    ? (await import("@aws-sdk/credential-providers")).fromIni
    : (await import("@aws-sdk/credential-provider-node")).defaultProvider;
  const requestHandler = awsRequestHandler((url, options) => send(process.env, url, options));
  const provider = source({ clientConfig: { requestHandler }, parentClientConfig: { region } } as never);
  const { accessKeyId, secretAccessKey, sessionToken, expiration } = await provider();
  parentPort?.postMessage({ accessKeyId, secretAccessKey, sessionToken, expiration });
}

// A failure reaches the parent as the thread's error.
if (workerData?.awsLookup) void lookUp(workerData.awsLookup);
