import type { Octokit } from "@octokit/rest";

const MAX_PAGES = 50;

const QUERY = `query ($owner: String!, $repo: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $repo) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        nodes { isResolved comments(first: 1) { nodes { id } } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}`;

interface Threads {
  nodes: { isResolved: boolean; comments: { nodes: { id: string }[] } }[];
  pageInfo: { hasNextPage: boolean; endCursor: string };
}

/** Whether each review thread is resolved, by the node id of its first comment. Only the GraphQL API tells. */
export async function threadResolutions(
  github: Octokit,
  pull: { owner: string; repo: string; number: number },
): Promise<Map<string | undefined, boolean>> {
  const resolutions = new Map<string | undefined, boolean>();
  let after: string | undefined;
  for (let page = 0; page < MAX_PAGES; page++) {
    type Answer = { repository: { pullRequest: { reviewThreads: Threads } } };
    const { repository } = await github.graphql<Answer>(QUERY, { ...pull, after });
    const { nodes, pageInfo } = repository.pullRequest.reviewThreads;
    for (const { isResolved, comments } of nodes) resolutions.set(comments.nodes[0]?.id, isResolved);
    if (!pageInfo.hasNextPage) break;
    after = pageInfo.endCursor;
  }
  return resolutions;
}
