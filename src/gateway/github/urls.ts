import type { Settings } from "../../settings/schema.ts";
import { serviceUrl } from "../egress/hosts.ts";

export function githubApiUrl({ github_api_url: api, github_server_url: server }: Settings): URL {
  if (api) return serviceUrl(api, "GITHUB_API_URL");
  // A token for an Enterprise server must not go to github.com because only one of the two settings was made.
  const url = serviceUrl(server ?? "https://github.com", "GITHUB_SERVER_URL");
  if (!/^github\.com$|\.ghe\.com$/.test(url.hostname)) return new URL("/api/v3", url);
  return new URL(`https://api.${url.hostname}`);
}

/** Where the repositories are. GitHub's cloud has its API at `api.HOST`, and an Enterprise server at `HOST/api/v3`. */
export function githubServerUrl(settings: Settings): URL {
  if (settings.github_server_url) return new URL("/", serviceUrl(settings.github_server_url, "GITHUB_SERVER_URL"));
  const { protocol, host, pathname } = githubApiUrl(settings);
  return new URL(`${protocol}//${pathname === "/" ? host.replace(/^api\./, "") : host}`);
}

export const TOKEN_REJECTED =
  "GitHub rejected the token. Ask the user to put a valid one in CONTAINERIZED_AGENTS_GITHUB_TOKEN.";
