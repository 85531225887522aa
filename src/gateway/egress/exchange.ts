import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { GIT_KEY_HEADER } from "../../protocol/tunnel.ts";

/** One request as it leaves the gateway, and the way back for its answer. */
export interface Exchange {
  url: URL;
  headers: OutgoingHttpHeaders;
  /** Whether it carries the user's token, to the server that the settings name. */
  signed: boolean;
  relay(answer: IncomingMessage, response: ServerResponse): Promise<void>;
}

/** Headers that speak of one connection, and so end at a proxy. */
const HOP_HEADERS = new Set([
  "connection",
  "expect",
  "keep-alive",
  "proxy-authenticate",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "trailer",
  "upgrade",
  GIT_KEY_HEADER,
]);

export function plainExchange(url: URL, request: IncomingMessage): Exchange {
  return {
    url,
    headers: endToEnd(request.headers),
    signed: false,
    relay(answer, response) {
      // Node chooses the framing that this client understands.
      const { "transfer-encoding": _framing, ...headers } = endToEnd(answer.headers);
      return pipeline(answer, response.writeHead(answer.statusCode ?? 502, headers));
    },
  };
}

export function answerText(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(`${text}\n`);
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_HEADERS.has(name)));
}
