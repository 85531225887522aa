// The part of GitHub's API that use_github calls, for one repository.
import { Hono } from "hono";

export function createApi(state, hasBranch) {
  let lastId = 1000;
  const stamp = (fields) => {
    const now = new Date().toISOString();
    const id = ++lastId;
    return {
      id,
      node_id: `node-${id}`,
      user: { login: "agent" },
      created_at: now,
      updated_at: now,
      html_url: `https://github.test/${id}`,
      ...fields,
    };
  };
  const named = ({ labels, assignees, ...rest }) => ({
    ...rest,
    ...(labels && { labels: labels.map((name) => ({ name })) }),
    ...(assignees && { assignees: assignees.map((login) => ({ login })) }),
  });
  const push = (list, item) => list[list.push(item) - 1];
  const add = {
    issue: (fields) =>
      push(state.issues, stamp({ number: state.issues.length + 1, state: "open", labels: [], ...named(fields) })),
    pull: ({ head, base, ...fields }) =>
      add.issue({ ...fields, pull_request: {}, head: { ref: head }, base: { ref: base } }),
    comment: (fields) => push(state.comments, stamp(fields)),
    review: (fields) => push(state.reviews, stamp({ submitted_at: new Date().toISOString(), ...fields })),
    reviewComment: (fields) => push(state.reviewComments, stamp({ diff_hunk: "@@ -1 +1 @@", ...fields })),
  };

  const numberOf = (c) => Number(c.req.param("number"));
  const issueOf = (c) => state.issues.find(({ number }) => number === numberOf(c));
  const one = (c, item) => (item ? c.json(item) : c.notFound());
  const invalid = (c, ...errors) => c.json({ message: "Validation Failed", errors }, 422);
  const page = (c, all) => {
    const { page = 1, per_page = 30, since } = c.req.query();
    const items = all.filter((item) => !since || Date.parse(item.updated_at) >= Date.parse(since));
    const size = Math.min(Number(per_page), 100);
    const next = new URL(c.req.url);
    next.searchParams.set("page", String(Number(page) + 1));
    if (page * size < items.length) c.header("link", `<${next}>; rel="next"`);
    return c.json(items.slice((page - 1) * size, page * size));
  };
  const on = (list) => (c) =>
    page(
      c,
      list.filter(({ number }) => number === numberOf(c)),
    );
  const listed = (c) => {
    const { state: wanted = "open", labels } = c.req.query();
    return state.issues
      .filter((issue) => wanted === "all" || issue.state === wanted)
      .filter((issue) => !labels || labels.split(",").every((label) => issue.labels.some(({ name }) => name === label)))
      .toReversed();
  };
  const update = async (c) => {
    const { base, ...changes } = await c.req.json();
    return one(c, issueOf(c) && Object.assign(issueOf(c), named(changes), base && { base: { ref: base } }));
  };

  const root = new Hono();
  root.post("/api/graphql", async (c) => {
    const { number, after = 0 } = (await c.req.json()).variables;
    const threads = state.reviewComments
      .filter((comment) => comment.number === number && !comment.in_reply_to_id)
      .map(({ node_id: id, resolved = false }) => ({ isResolved: resolved, comments: { nodes: [{ id }] } }));
    const end = Number(after) + 100;
    const reviewThreads = {
      nodes: threads.slice(end - 100, end),
      pageInfo: { hasNextPage: end < threads.length, endCursor: String(end) },
    };
    return c.json({ data: { repository: { pullRequest: { reviewThreads } } } });
  });
  const app = root.basePath(`/api/v3/repos/${state.repository}`);
  root.notFound((c) => c.json({ message: "Not Found" }, 404));
  app.get("/", (c) => c.json({ default_branch: "main" }));
  app.get("/issues", (c) => page(c, listed(c)));
  app.post("/issues", async (c) => c.json(add.issue(await c.req.json()), 201));
  app.get("/issues/:number", (c) => one(c, issueOf(c)));
  app.patch("/issues/:number", update);
  app.get("/issues/:number/comments", on(state.comments));
  app.post("/issues/:number/comments", async (c) =>
    c.json(add.comment({ number: numberOf(c), ...(await c.req.json()) }), 201),
  );
  app.get("/pulls", (c) => {
    const branch = c.req.query("head")?.split(":")[1];
    return page(
      c,
      listed(c).filter((pull) => pull.pull_request && (!branch || pull.head.ref === branch)),
    );
  });
  app.post("/pulls", async (c) => {
    const pull = await c.req.json();
    const unknown = ["head", "base"].find((field) => !hasBranch(pull[field]));
    return unknown ? invalid(c, { field: unknown, code: "invalid" }) : c.json(add.pull(pull), 201);
  });
  app.get("/pulls/comments/:number", (c) =>
    one(
      c,
      state.reviewComments.find(({ id }) => id === numberOf(c)),
    ),
  );
  app.get("/pulls/:number", (c) => one(c, issueOf(c)?.pull_request && issueOf(c)));
  app.patch("/pulls/:number", update);
  app.get("/pulls/:number/reviews", on(state.reviews));
  app.get("/pulls/:number/comments", on(state.reviewComments));
  app.post("/pulls/:number/comments/:id/replies", async (c) => {
    const { id, number, path, line, in_reply_to_id } = state.reviewComments.find(
      (it) => it.id === Number(c.req.param("id")),
    );
    if (in_reply_to_id) return invalid(c, "Replies to replies are not supported");
    return c.json(add.reviewComment({ number, path, line, in_reply_to_id: id, ...(await c.req.json()) }), 201);
  });
  return { fetch: root.fetch, add };
}
