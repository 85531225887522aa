import { messageOf, UserError } from "../lib/errors.ts";
import type { Caller } from "../settings/caller.ts";
import { destinationOf } from "./egress/hosts.ts";
import { type Network, whyBlocked } from "./egress/network.ts";
import { githubTool } from "./github/tool.ts";
import { githubApiUrl } from "./github/urls.ts";
import type { HostTool } from "./host-tool.ts";
import { perplexityTool, perplexityUrl } from "./perplexity.ts";

/** The tools that use the caller's keys. They carry an agent's words out, so its network binds them too. */
export function gatewayTools(caller: Caller, network: Network): HostTool[] {
  if (network === "none") return [];
  const { settings } = caller;

  const guarded = ({ spec, run }: HostTool, url: () => URL, secret: string | undefined): HostTool => ({
    spec,
    async run(input, signal) {
      const destination = destinationOf(url());
      const blocked = whyBlocked(network, destination);
      if (blocked) throw new UserError("invalid", `Blocked ${destination.host}: ${blocked}`);
      // A server or an HTTP library may quote the request's headers.
      const redact = (text: string): string => (secret ? text.replaceAll(secret, "[secret]") : text);
      try {
        return redact(await run(input, signal)).toWellFormed();
      } catch (error) {
        throw new UserError(
          error instanceof UserError ? error.code : "unavailable",
          redact(messageOf(error)).toWellFormed(),
        );
      }
    },
  });

  const key = settings.perplexity_api_key;
  return [
    guarded(githubTool(caller), () => githubApiUrl(settings), settings.github_token),
    ...(key ? [guarded(perplexityTool(caller), () => perplexityUrl(settings), key)] : []),
  ];
}
