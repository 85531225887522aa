// One namespace of the Kubernetes API. The library logs in and describes the objects. Its generated client is not used,
// since that opens a new TLS connection for each request and gives up on a quiet watch.
import { once } from "node:events";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest, type RequestOptions } from "node:https";
import { createInterface } from "node:readline";
import { json, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type {
  CoreV1Event,
  KubeConfig,
  V1NetworkPolicy,
  V1PersistentVolumeClaim,
  V1Pod,
  V1Status,
} from "@kubernetes/client-node";
import { clip } from "../../lib/clip.ts";
import { type ErrorCode, hasCode, messageOf, UserError } from "../../lib/errors.ts";

export interface Objects {
  pods: V1Pod;
  persistentvolumeclaims: V1PersistentVolumeClaim;
  networkpolicies: V1NetworkPolicy;
  events: CoreV1Event;
}
export type Kind = keyof Objects;
export type Selector = { labelSelector: string } | { fieldSelector: string };

const SILENCE_MS = 30_000;
/** The server ends each watch after this long, so a longer silence is a dead connection. */
const WATCH_SECONDS = 240;
const RELIST_PAUSE_MS = 250;
const CODES: Record<number, ErrorCode> = { 401: "unavailable", 404: "not_found", 409: "conflict", 429: "unavailable" };

export class Api {
  readonly endpoint: string;
  private readonly server: string;

  constructor(
    public config: KubeConfig,
    readonly namespace: string,
  ) {
    this.server = (config.getCurrentCluster()?.server ?? "").replace(/\/+$/, "");
    this.endpoint = `${this.server} (namespace ${namespace})`;
  }

  get<K extends Kind>(kind: K, name: string): Promise<Objects[K] | undefined> {
    return unlessMissing(this.call(`read ${kind}/${name}`, "GET", this.url(kind, [name])));
  }

  list<K extends Kind>(
    kind: K,
    selector: Selector,
  ): Promise<{ items: Objects[K][]; metadata: { resourceVersion: string } }> {
    return this.call(`list ${kind}`, "GET", this.url(kind, [], selector));
  }

  create<K extends Kind>(kind: K, object: Objects[K], query: { dryRun?: "All" } = {}): Promise<Objects[K]> {
    return this.call(`create ${kind}/${object.metadata?.name}`, "POST", this.url(kind, [], query), object);
  }

  patch<K extends Kind>(kind: K, name: string, changes: Objects[K]): Promise<Objects[K]> {
    return this.call(`change ${kind}/${name}`, "PATCH", this.url(kind, [name]), changes);
  }

  /** Deletes this very object, and not a later one of the same name. */
  async delete(kind: Kind, { metadata: { name = "", uid } = {} }: Objects[Kind]): Promise<void> {
    await this.call(`delete ${kind}/${name}`, "DELETE", this.url(kind, [name]), { preconditions: { uid } }).catch(
      (error) => {
        if (!hasCode(error, "not_found", "conflict")) throw error;
      },
    );
  }

  /** Gives the selected objects by name: as they are now, and again after each change. */
  async *observe<K extends Kind>(
    kind: K,
    selector: Selector,
    signal?: AbortSignal,
  ): AsyncGenerator<{ objects: ReadonlyMap<string, Objects[K]>; changed?: string }> {
    for (;;) {
      signal?.throwIfAborted();
      const { items, metadata } = await this.list(kind, selector);
      const objects = new Map(items.map((item) => [item.metadata?.name ?? "", item]));
      yield { objects };

      const query = {
        ...selector,
        watch: "1",
        timeoutSeconds: `${WATCH_SECONDS}`,
        resourceVersion: metadata.resourceVersion,
      };
      const options = { signal, timeout: WATCH_SECONDS * 1000 + SILENCE_MS };
      const input = await this.send(`watch ${kind}`, this.url(kind, [], query), options);
      try {
        for await (const line of createInterface({ input })) {
          const { type, object } = JSON.parse(line);
          // The version has expired, so the objects must be listed again.
          if (type === "ERROR") break;
          if (type === "DELETED") objects.delete(object.metadata.name);
          else objects.set(object.metadata.name, object);
          yield { objects, changed: object.metadata.name };
        }
      } catch {
        // The next list says whether the cluster is still there.
      } finally {
        input.destroy();
      }
      // A proxy that ends every watch at once must not make this spin.
      await sleep(RELIST_PAUSE_MS, undefined, { signal });
    }
  }

  url(kind: Kind, path: string[] = [], query: Record<string, string> | [string, string][] = {}): URL {
    const group = kind === "networkpolicies" ? "apis/networking.k8s.io/v1" : "api/v1";
    const rest = [this.namespace, kind, ...path].map(encodeURIComponent).join("/");
    return new URL(`${this.server}/${group}/namespaces/${rest}?${new URLSearchParams(query)}`);
  }

  async credentials(): Promise<RequestOptions> {
    const options: RequestOptions = {};
    await this.config.applyToHTTPSOptions(options).catch((cause) => {
      throw new UserError("unavailable", `Cannot log in to ${this.server}: ${clip(messageOf(cause).trim(), 500)}`);
    });
    // The library's agent keeps the first certificate for good, and no connection at all.
    if (!this.config.getCurrentCluster()?.proxyUrl) delete options.agent;
    return options;
  }

  /** `action` completes "Cannot …". */
  async refusal(action: string, response: IncomingMessage): Promise<UserError> {
    const { statusCode = 0, statusMessage, headers } = response;
    const body = await (headers["content-type"] === "application/json" ? json(response) : text(response)).catch(
      () => "",
    );
    const reason = clip((body as V1Status).message ?? `HTTP ${statusCode} ${statusMessage}`, 1000);
    const advice = statusCode === 401 ? ". Log in to the cluster again." : "";
    const code = CODES[statusCode] ?? (statusCode >= 500 ? "unavailable" : "invalid");
    return new UserError(code, `Cannot ${action}: ${reason}${advice}`);
  }

  silence(action: string, cause: unknown): UserError {
    const message = `Cannot ${action}: the cluster at ${this.server} does not answer (${messageOf(cause)}).`;
    return new UserError("unavailable", message, { cause });
  }

  private async call<Result>(action: string, method: string, url: URL, body?: object): Promise<Result> {
    const response = await this.send(action, url, { method, timeout: SILENCE_MS }, body);
    return json(response).catch((cause) => Promise.reject(this.silence(action, cause))) as Promise<Result>;
  }

  private async send(action: string, url: URL, options: RequestOptions, body?: object): Promise<IncomingMessage> {
    const request = (url.protocol === "http:" ? httpRequest : httpsRequest)(url, {
      ...(await this.credentials()),
      ...options,
    });
    const payload = body ? JSON.stringify(body) : "";
    request.setHeader("Content-Type", options.method === "PATCH" ? "application/merge-patch+json" : "application/json");
    request.setHeader("Content-Length", Buffer.byteLength(payload));
    request.on("timeout", () => request.destroy(new Error("it timed out")));
    // Once there is a response, its reader gets the error.
    request.on("error", () => {}).end(payload);
    const [response] = await once(request, "response").catch((cause) => {
      options.signal?.throwIfAborted();
      throw this.silence(action, cause);
    });
    if (response.statusCode >= 300) throw await this.refusal(action, response);
    return response;
  }
}

function unlessMissing<Result>(call: Promise<Result>): Promise<Result | undefined> {
  return call.catch((error) => (hasCode(error, "not_found") ? undefined : Promise.reject(error)));
}
