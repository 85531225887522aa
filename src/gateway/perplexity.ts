import * as z from "zod";
import { UserError } from "../lib/errors.ts";
import { parse } from "../lib/validation.ts";
import type { Caller } from "../settings/caller.ts";
import type { Settings } from "../settings/schema.ts";
import { serviceUrl } from "./egress/hosts.ts";
import type { HostTool } from "./host-tool.ts";
import { callService, type Service } from "./service.ts";

const MAX_RESULT_CHARS = 24_000;

const searchInput = z.strictObject({
  query: z.string().trim().min(1).max(4000),
  max_results: z.int().min(1).max(20).default(5),
  search_recency_filter: z.enum(["hour", "day", "week", "month", "year"]).optional(),
  search_domain_filter: z.array(z.string()).max(20).optional().describe("Domains to keep to, or each with - to avoid"),
});

const searchAnswer = z.object({
  results: z.array(z.object({ title: z.string(), url: z.string(), snippet: z.string(), date: z.string().nullish() })),
});

const spec = {
  name: "perplexity_search",
  description: "Searches the web. Returns the best pages, each with its URL and the passages that match the query.",
  inputSchema: z.toJSONSchema(searchInput, { io: "input" }),
};

const service: Service = {
  name: "Perplexity",
  repeatable: true,
  rateLimit: ({ status, headers }) => (status === 429 ? Number(headers.get("retry-after")) || 0 : undefined),
};

export function perplexityUrl({ perplexity_base_url: base = "https://api.perplexity.ai" }: Settings): URL {
  return serviceUrl(`${base.replace(/\/$/, "")}/search`, "PERPLEXITY_BASE_URL");
}

export function perplexityTool(caller: Caller): HostTool {
  return {
    spec,
    async run(raw, signal) {
      const input = parse(searchInput, raw, "input for perplexity_search");
      const answer = await callService(caller, service, perplexityUrl(caller.settings), {
        method: "POST",
        headers: { authorization: `Bearer ${caller.settings.perplexity_api_key}`, "content-type": "application/json" },
        body: JSON.stringify({ ...input, max_tokens_per_page: 1024 }),
        signal,
      });
      if (answer.status === 401) {
        throw new UserError(
          "unavailable",
          "Perplexity rejected PERPLEXITY_API_KEY. Ask the user to check it and its credit.",
        );
      }
      if (!answer.ok) {
        throw new UserError("invalid", `Perplexity answered ${answer.status}: ${(await answer.text()).slice(0, 1000)}`);
      }
      const { results } = parse(searchAnswer, await answer.json(), "answer from Perplexity");
      const pages = results.map(({ title, url, date, snippet }, index) =>
        `${index + 1}. ${title}\n${url}${date ? ` (${date})` : ""}\n${snippet}`.slice(
          0,
          MAX_RESULT_CHARS / results.length,
        ),
      );
      return pages.join("\n\n") || "Nothing was found.";
    },
  };
}
