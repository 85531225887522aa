import { Readable } from "node:stream";
import type { Env } from "../../settings/locations.ts";
import { type HttpOptions, type HttpResponse, send } from "../http.ts";

const MAX_REFUSAL_BYTES = 64 * 1024;

export interface Refusal {
  status: number;
  headers: HttpResponse["headers"];
  body: string;
}

/**
 * The HTTP request of one attempt. Every provider's SDK sends through one, so cancellation, the stall timeout and the
 * cause of a failure do not depend on what each SDK passes on.
 */
export class Exchange {
  origin?: string;
  refusal?: Refusal;
  networkError?: unknown;
  #body?: Readable;

  constructor(
    private readonly env: Env,
    readonly stallSeconds: number,
    readonly signal: AbortSignal,
  ) {}

  async send(url: URL, options: HttpOptions): Promise<HttpResponse> {
    this.origin = url.origin;
    const timeout = Math.ceil(this.stallSeconds * 1000);
    try {
      const limits = { signal: this.signal, headersTimeout: timeout, bodyTimeout: timeout };
      const response = await send(this.env, url, { ...options, ...limits });
      const { statusCode: status, headers, body } = response;
      this.#body = body.on("error", (error) => {
        this.networkError ??= error;
      });
      if (status < 300) return response;
      const bytes = await readStart(body);
      this.refusal = { status, headers, body: bytes.toString() };
      return { ...response, body: Readable.from([bytes]) };
    } catch (error) {
      this.networkError = error;
      throw error;
    }
  }

  /** As much of `fetch` as the SDKs use. */
  readonly fetch = async (input: string | URL | Request, init: RequestInit = {}): Promise<Response> => {
    const { method = "GET", headers, body } = init;
    const options = { method, headers: Object.fromEntries(headers as Headers), body: body as string | undefined };
    const response = await this.send(new URL(input as string), options);
    return new Response(ReadableStream.from(response.body), {
      status: response.statusCode,
      headers: { "content-type": String(response.headers["content-type"]) },
    });
  };

  /** Drops the connection, unless its response was read to the end. */
  close(): void {
    this.#body?.destroy();
  }
}

async function readStart(body: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_REFUSAL_BYTES) break;
  }
  return Buffer.concat(chunks);
}
