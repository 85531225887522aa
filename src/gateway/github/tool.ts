import * as z from "zod";
import { UserError } from "../../lib/errors.ts";
import { parse } from "../../lib/validation.ts";
import type { Caller } from "../../settings/caller.ts";
import type { HostTool } from "../host-tool.ts";
import { githubInput } from "./input.ts";
import { githubServerUrl } from "./urls.ts";

const inputSchema = z.toJSONSchema(githubInput);

const DESCRIPTION = `Reads and writes GitHub issues and pull requests. Push a branch with git before opening a pull request from it.
- create_issue(title, body?, labels?, assignees?), get_issue(issue_number), update_issue(issue_number, title?, body?, state?, labels?, assignees?), list_issues(state?, labels?, since?)
- get_issue_comments(issue_number, since?), add_issue_comment(issue_number, body)
- create_pull_request(title, head, base?, body?, draft?), get_pull_request(pr_number), update_pull_request(pr_number, title?, body?, base?, state?), list_pull_requests(state?, head?, base?)
- get_pr_review_and_comments(pr_number, since?), reply_to_review_comment(pr_number, comment_id, body)
Lists take limit and offset, and give next_offset when there is more.`;

export function githubTool(caller: Caller): HostTool {
  const { github_token: token, github_repository: fallback } = caller.settings;
  const description = fallback ? `${DESCRIPTION} repo defaults to ${fallback}.` : DESCRIPTION;
  return {
    spec: { name: "use_github", description, inputSchema },
    async run(raw, signal) {
      const { repo = fallback, ...input } = parse(githubInput, raw, "input for use_github");
      if (!token) {
        throw new UserError(
          "unavailable",
          "use_github has no token. Ask the user to set CONTAINERIZED_AGENTS_GITHUB_TOKEN and send the message again.",
        );
      }
      const repository = repositoryOf(repo, githubServerUrl(caller.settings));
      const [{ perform }, { githubClient }] = await Promise.all([import("./actions.ts"), import("./client.ts")]);
      return JSON.stringify(await perform(githubClient(caller, signal), repository, input));
    },
  };
}

/** Takes `owner/name`, or the URL that the repository is cloned from. */
function repositoryOf(text: string | undefined, server: URL): { owner: string; repo: string } {
  if (!text) throw new UserError("invalid", "Give repo as owner/name: GITHUB_REPOSITORY sets no default.");
  const prefixes = [`https://${server.host}/`, `http://${server.host}/`, `git@${server.hostname}:`];
  const path = text.trim().slice(prefixes.find((prefix) => text.startsWith(prefix))?.length);
  const [, owner, repo] = /^([\w-]+)\/(?!\.\.?(?:\.git)?\/?$)([\w.-]+?)(?:\.git)?\/?$/.exec(path) ?? [];
  if (owner && repo) return { owner, repo };
  throw new UserError(
    "invalid",
    `${JSON.stringify(text)} is not a repository on ${server.host}. Give repo as owner/name.`,
  );
}
