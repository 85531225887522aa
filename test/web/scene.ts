// A day's work, made by real agents and a scripted model, with something in every view.
import { execFileSync } from "node:child_process";
import { dirname } from "node:path";
import { AgentFolder } from "../../src/agents/folder.ts";
import { Journal } from "../../src/agents/journal/journal.ts";
import { toolResultsOf } from "../../src/protocol/blocks.ts";
import { seedAgent } from "../support/seed.ts";

const RETRY = `export async function withRetry<T>(work: () => Promise<T>, tries = 3): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt === tries) throw error;
      sleep(100 * 2 ** attempt);
    }
  }
}

const sleep = (ms: number) => new Promise((done) => setTimeout(done, ms));
`;

const shell = (command) => ({ name: "shell", input: { command } });

/** The model's steps, by the task that they answer. */
const SCRIPTS = {
  "The checkout test fails about one run in ten. Find out why and fix it.": [
    {
      text: "I'll start with how payments are retried.",
      toolCalls: [shell("git log --oneline -5"), shell("grep -rn sleep src")],
    },
    {
      toolCalls: [
        shell("sed -i 's/  sleep(/  await sleep(/' src/retry.ts"),
        shell("echo 'Retries now wait between attempts.' > CHANGELOG.md"),
      ],
    },
    {
      text: `**Found it.** \`withRetry\` never awaited its backoff, so all three attempts ran at once and met the same lock.

\`\`\`ts
if (attempt === tries) throw error;
await sleep(100 * 2 ** attempt); // was not awaited
\`\`\`

- The fix is one line in \`src/retry.ts\`, with a note in the changelog.
- Nothing else calls \`sleep\`, so no other path has this fault.`,
    },
  ],
  "Draft the release notes.": [
    {
      text: "The draft is ready. It leads with the new **export** command.\n\n| Kind | Count |\n|---|---|\n| Fixes | 9 |",
    },
  ],
  "Audit the dependencies.": [{ status: 401, message: "invalid x-api-key" }],
  "Translate the guide.": [{ toolCalls: [shell("ls")] }, { text: "Done." }],
  "Move the tests to Vitest.": [{ text: "Running the suite first, for a baseline.", toolCalls: [shell("sleep 600")] }],
};

export function makeRepository(world) {
  world.write("shop/src/retry.ts", RETRY);
  const path = dirname(world.write("shop/README.md", "# Shop\n"));
  const git = (...args) => execFileSync("git", args, { cwd: path, env: world.env, encoding: "utf8" });
  git("init", "-q", "-b", "main");
  git("add", ".");
  git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Retry payments");
  return { path, git };
}

/** Its log is written, not made, since a test may reach none of these hosts. */
function seedNetworkLog(world) {
  seedAgent(world.dataDir, "research", 2);
  const journal = new Journal(new AgentFolder(dirname(world.workspace("research"))).journalFile);
  const last_at = new Date().toISOString();
  journal.visits.add([
    { host: "docs.example.com", port: 443, allowed: true, count: 14, last_at },
    {
      host: "tracker.example.net",
      port: 443,
      allowed: false,
      reason: "It is not one of this agent's domains.",
      count: 1,
      last_at,
    },
  ]);
  journal.markRead(2);
  journal.close();
}

export async function setScene(world, user) {
  seedNetworkLog(world);
  world.model.respond(({ messages }) => {
    const step = messages.filter(({ content }) => toolResultsOf(content).length > 0).length;
    const reply = SCRIPTS[messages[0].content[0].text]?.[step];
    return reply && { usage: { input_tokens: 9000 + 7000 * step, output_tokens: 600 }, ...reply };
  });
  const [flaky, notes, audit, translate, migrate] = Object.keys(SCRIPTS);
  const containers = (operation, input) => user.call("containers", { operation, ...input });
  const mcp_config = { mcpServers: { tracker: { command: "no-such-server" } } };
  await Promise.all([
    user.send("translate-guide", translate, { description: "The user guide in German", budget: { tokens: 100 } }),
    user.send("audit-deps", audit, { description: "Weekly dependency audit" }),
    user.send("release-notes", notes, { description: "Notes for the next release", mcp_config }),
    user.send("migrate-tests", migrate, { description: "From Jest to Vitest" }),
    user.send("fix-checkout", flaky, { description: "Flaky checkout test", repo: makeRepository(world).path }),
    containers("create", { name: "scratch", image: world.env.CONTAINERIZED_AGENTS_IMAGE, mount_cwd: false }),
  ]);
  await containers("exec_background", { container: "scratch", command: "echo listening on 3000; sleep 600" });
  await user.send("migrate-tests", "Then delete the Jest config.");
  for (;;) {
    const { agents } = await user.call("list_agents");
    if (agents.filter(({ processing }) => processing).length === 1) break;
    await new Promise((done) => setTimeout(done, 100));
  }
}

const click = (text) => (page) => page.locator("main").getByText(text).first().click();
const menu = (page) => page.getByLabel("More actions").click();

/** Each view: its path, a text that shows once it is ready, and what to do to get there. */
export const VIEWS = {
  inbox: ["/", "Needs attention"],
  conversation: ["/agents/fix-checkout", "Found it."],
  "tool-call": ["/agents/fix-checkout", "src/retry.ts:7", click("grep -rn")],
  changes: ["/agents/fix-checkout/changes", "await sleep"],
  files: ["/agents/fix-checkout/files", "README.md"],
  file: ["/agents/fix-checkout/files", "withRetry", click(/^src$/), click("retry.ts")],
  usage: ["/agents/fix-checkout/usage", "Tokens over time"],
  network: ["/agents/research/network", "Refused"],
  empty: ["/agents/research/changes", "No repository"],
  settings: [
    "/agents/translate-guide",
    "Dollars",
    (page) => page.getByTitle("Change settings").click(),
    click("Caps for each"),
  ],
  details: ["/agents/fix-checkout/details", "Where it lives"],
  tools: ["/agents/release-notes/tools", "Problems"],
  failure: ["/agents/audit-deps", "Failed:"],
  menu: ["/agents/migrate-tests", "Download a snapshot", menu],
  dialog: ["/agents/release-notes", "go for good", menu, click("Delete…")],
  new: ["/new", "Toolchain", click(/^\s*Container$/)],
  containers: ["/containers", "scratch"],
  container: ["/containers/scratch", /^listening on 3000/, click("echo listening")],
  setup: ["/setup", "Container engine"],
};

export async function visit(page, [path, ready, ...steps]) {
  await page.show(path);
  for (const step of steps) await step(page);
  await page.locator("main").getByText(ready).first().waitFor();
}
