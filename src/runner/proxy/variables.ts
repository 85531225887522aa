import type { RunnerSetup } from "../../protocol/calls.ts";
import { GIT_KEY_HEADER } from "../../protocol/tunnel.ts";

/** The agent's own servers. Programs disagree on whether an IPv6 address takes brackets. */
const DIRECT_HOSTS = ["localhost", "127.0.0.1", "0.0.0.0", "::1", "[::1]"];

interface ProxyPort {
  url: string;
  gitKey: string;
  /** How many GIT_CONFIG_KEY_n variables the runner inherited. Ours go after them. */
  inheritedGitSettings: number;
}

/** The variables that point programs at the proxy. */
export function proxyVariables(port: ProxyPort, network: RunnerSetup["network"]): Record<string, string> {
  const { proxied, githubOrigin } = network;
  return {
    ...(proxied && generalVariables(port.url)),
    ...(githubOrigin && gitVariables(port, new URL(githubOrigin), proxied)),
  };
}

function generalVariables(proxy: string): Record<string, string> {
  const direct = DIRECT_HOSTS.join(",");
  return {
    http_proxy: proxy,
    HTTP_PROXY: proxy,
    https_proxy: proxy,
    HTTPS_PROXY: proxy,
    no_proxy: direct,
    NO_PROXY: direct,
    NODE_USE_ENV_PROXY: "1",
  };
}

/**
 * The gateway can add the token only to requests that it can read, so git is told to use plain HTTP as far as the
 * gateway. That is done as git runs: a repository stores the real URL.
 */
function gitVariables(port: ProxyPort, github: URL, proxied: boolean): Record<string, string> {
  const { url: proxy, gitKey: key, inheritedGitSettings: first } = port;
  const { hostname, host, origin } = github;
  // Git prints the rewritten URL and puts it in merge messages, so it keeps the real name wherever no `no_proxy`
  // could send that name past the proxy.
  const keepsName = proxied && !DIRECT_HOSTS.includes(hostname);
  const alias = keepsName ? `http://${host}/` : `${proxy}/`;
  const spellings = [`${origin}/`, `git@${hostname}:`, `ssh://git@${hostname}/`, `ssh://git@${hostname}:22/`];
  const config: [string, string][] = [
    ...spellings.map((spelling): [string, string] => [`url.${alias}.insteadOf`, spelling]),
    [`http.${alias}.proxy`, proxy],
    [`http.${alias}.extraHeader`, `${GIT_KEY_HEADER}: ${key}`],
  ];
  return Object.fromEntries([
    ["GIT_CONFIG_COUNT", String(first + config.length)],
    ...config.flatMap(([name, value], index) => [
      [`GIT_CONFIG_KEY_${first + index}`, name],
      [`GIT_CONFIG_VALUE_${first + index}`, value],
    ]),
  ]);
}
