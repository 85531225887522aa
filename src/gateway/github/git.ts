// Signs git's requests. The token goes only to the configured server's git endpoints, the gateway follows no redirect
// with it, and nothing that comes back may hold it.
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import type { Settings } from "../../settings/schema.ts";
import { answerText, type Exchange } from "../egress/exchange.ts";
import { githubServerUrl, TOKEN_REJECTED } from "./urls.ts";

const REPOSITORY = String.raw`/[\w.-]+/[\w.-]+`;
const ENDPOINTS = [
  String.raw`GET ${REPOSITORY}/info/refs\?service=git-(upload|receive)-pack`,
  `POST ${REPOSITORY}/git-(upload|receive)-pack`,
  String.raw`(GET|POST|PUT) ${REPOSITORY}/info/lfs(/[\w-]+)+(\?.*)?`,
].map((pattern) => new RegExp(`^${pattern}$`));

/** With no `accept-encoding`, answers come uncompressed and can be checked for the token. */
const REQUEST_HEADERS = [
  "accept",
  "content-encoding",
  "content-length",
  "content-type",
  "git-protocol",
  "range",
  "transfer-encoding",
  "user-agent",
];
const ANSWER_HEADERS = ["content-range", "content-type", "retry-after"];
const REPOSITORY_DATA = /^application\/(x-git-|octet-stream)/;
const LFS_OBJECT = /\/info\/lfs\/objects\/[\da-f]{64}$/;
const MAX_TEXT_BYTES = 4 * 1024 * 1024;

/** The signed form of a request that git made to `asked`, if that is one of GitHub's git endpoints. */
export function gitExchange(asked: URL, request: IncomingMessage, settings: Settings): Exchange | undefined {
  const token = settings.github_token;
  if (!token) return undefined;
  const server = githubServerUrl(settings);
  const path = asked.pathname + asked.search;
  // The runner has git ask for the server by its name or by the proxy's own address.
  const meantForGitHub = asked.hostname === server.hostname || asked.hostname === "127.0.0.1";
  if (!meantForGitHub || !ENDPOINTS.some((endpoint) => endpoint.test(`${request.method} ${path}`))) return undefined;

  const login = Buffer.from(`x-access-token:${token}`).toString("base64");
  const redact = (text: string): string => text.replaceAll(login, "[token]").replaceAll(token, "[token]");
  const url = new URL(path, server);
  /** A link to the server, such as a renamed repository's, must lead through the gateway again. */
  const throughGateway = (link: string): string => {
    const { origin, href, pathname, search } = new URL(link, url);
    return origin === server.origin ? asked.origin + pathname + search : href;
  };

  async function relay(answer: IncomingMessage, response: ServerResponse): Promise<void> {
    const { statusCode: status = 502, headers } = answer;
    // On a 401, git would ask for a password and hide the cause.
    if (status === 401) return answerText(response, 403, TOKEN_REJECTED);
    const passed = pick(headers, ANSWER_HEADERS);
    if (headers.location) passed.location = redact(throughGateway(headers.location));
    const type = headers["content-type"] ?? "";
    const isData = REPOSITORY_DATA.test(type) || LFS_OBJECT.test(url.pathname);
    if (status < 300 && isData) return pipeline(answer, response.writeHead(status, passed));
    let text = redact(await readText(answer));
    if (status === 200 && type.includes("git-lfs+json") && text.includes("[token]")) {
      // Some servers answer an LFS batch with links that repeat the request's login. The gateway signs those again.
      const relink = (_key: string, value: { href?: string; header?: object } | null): unknown =>
        value?.href && JSON.stringify(value).includes("[token]") ? { href: throughGateway(value.href) } : value;
      text = JSON.stringify(JSON.parse(text, relink));
    }
    response.writeHead(status, passed).end(text);
  }

  const headers = { ...pick(request.headers, REQUEST_HEADERS), authorization: `Basic ${login}` };
  return { url, headers, signed: true, relay };
}

function pick(headers: IncomingHttpHeaders, names: string[]): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => names.includes(name)));
}

async function readText(answer: IncomingMessage): Promise<string> {
  let text = "";
  for await (const chunk of answer.setEncoding("utf8")) {
    text += chunk;
    if (text.length > MAX_TEXT_BYTES) throw new Error("the server's answer is not git's, and is over 4 MiB");
  }
  return text;
}
