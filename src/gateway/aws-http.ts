import type { HttpOptions, HttpResponse } from "./http.ts";

interface SdkRequest {
  method: string;
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  query?: Record<string, string | string[] | null>;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

export interface AwsRequestHandler {
  handle(request: SdkRequest, options?: { abortSignal?: unknown }): Promise<{ response: HttpResponse }>;
}

/** Lets an AWS SDK client send its requests through `send`. */
export function awsRequestHandler(send: (url: URL, options: HttpOptions) => Promise<HttpResponse>): AwsRequestHandler {
  return {
    async handle({ method, protocol, hostname, port, path, query = {}, headers, body }, { abortSignal } = {}) {
      const url = new URL(`${protocol}//${hostname}${port ? `:${port}` : ""}${path}`);
      url.search = Object.entries(query)
        .flatMap(([key, values]) =>
          [values].flat().map((value) => [key, value ?? ""].map(encodeURIComponent).join("=")),
        )
        .join("&");
      const response = await send(url, { method, headers, body, signal: abortSignal as AbortSignal | undefined });
      return { response: { statusCode: response.statusCode, headers: response.headers, body: response.body } };
    },
  };
}
