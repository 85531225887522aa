import * as z from "zod";

/** GitHub's own limit on a body. */
const MAX_BODY_CHARS = 65_536;
export const MAX_LISTED = 5000;

/** Models often quote a number. */
const id = z.preprocess((value) => (typeof value === "string" ? Number(value) : value), z.int().positive());
const time = z
  .string()
  .refine(
    (text) => z.union([z.iso.date(), z.iso.datetime({ offset: true })]).safeParse(text).success,
    "expected a date, or a time with its zone, in ISO 8601",
  );

/** One flat schema for every action, since providers refuse a union at a schema's root. */
export const githubInput = z.strictObject({
  action: z.enum([
    "create_issue",
    "get_issue",
    "update_issue",
    "list_issues",
    "get_issue_comments",
    "add_issue_comment",
    "create_pull_request",
    "get_pull_request",
    "update_pull_request",
    "list_pull_requests",
    "get_pr_review_and_comments",
    "reply_to_review_comment",
  ]),
  repo: z.string().optional().describe("owner/name"),
  issue_number: id.optional().describe("A pull request's number works for comments and labels too"),
  pr_number: id.optional(),
  comment_id: id.optional().describe("The review comment to reply to"),
  title: z.string().min(1).optional(),
  body: z.string().max(MAX_BODY_CHARS).optional().describe("Markdown: a description, a comment or a reply"),
  state: z.enum(["open", "closed", "all"]).optional().describe("The state to set, or to list (default: open)"),
  labels: z.array(z.string()).optional().describe("Replaces an issue's labels, or filters list_issues"),
  assignees: z.array(z.string()).optional(),
  head: z.string().optional().describe("The pushed branch, or owner:branch for a fork's"),
  base: z.string().optional().describe("The branch to merge into (default: the repository's)"),
  draft: z.boolean().optional(),
  since: time.optional().describe("Only issues or comments changed since this ISO 8601 time"),
  limit: z
    .int()
    .min(1)
    .max(MAX_LISTED)
    .optional()
    .describe("Default: 30 issues or pull requests, or all the comments that fit"),
  offset: z.int().min(0).max(MAX_LISTED).optional().describe("The next_offset of the last result"),
});

export type GitHubInput = z.infer<typeof githubInput>;
