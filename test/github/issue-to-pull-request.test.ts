import { expect, onTestFinished, test } from "vitest";
import { resultText, toolResultsOf } from "../../src/protocol/blocks.ts";
import { createCertificate } from "../network/programs.ts";
import { scratch } from "../network/rig.ts";
import { startGitHub } from "../support/github-server/index.ts";
import { ownWorld } from "../support/use-world.ts";

const FILES = {
  "add.mjs": "export const add = (a, b) => a - b;\n",
  "add.test.mjs": 'import assert from "node:assert";\nimport { add } from "./add.mjs";\nassert.equal(add(2, 2), 4);\n',
};

test("an agent takes an issue to a pull request, and the token never enters its container", async () => {
  const name = "host.docker.internal";
  const tls = createCertificate(scratch(), `DNS:${name},IP:127.0.0.1`);
  const github = await startGitHub({ files: FILES, name, tls });
  onTestFinished(github.close);
  github.add.issue({ title: "add subtracts", body: "add(2, 2) gives 0" });
  const env = {
    ...github.env,
    GITHUB_API_URL: github.env.GITHUB_API_URL.replace(name, "127.0.0.1"),
    GITHUB_SERVER_URL: github.origin,
    NODE_EXTRA_CA_CERTS: tls.file,
  };
  const world = await ownWorld({ env });
  world.write(`${world.home}/.gitconfig`, "[user]\nname = Test User\nemail = user@example.com\n");
  const user = await world.mcp();

  const task = [
    '@use_github {"action": "get_issue", "issue_number": 1}',
    `$ git clone git@${name}:acme/widgets.git && cd widgets && git switch -c fix-add`,
    "$ cd /data/workspace/widgets && node add.test.mjs",
    "$ cd /data/workspace/widgets && sed -i 's/a - b/a + b/' add.mjs && node add.test.mjs && echo passed",
    `$ cd /data/workspace/widgets && git commit -am 'Make add add' && git push ${github.cloneUrl} fix-add`,
    "$ cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline > /data/workspace/processes",
    '@use_github {"action": "create_pull_request", "title": "Make add add", "head": "fix-add", "body": "Closes #1"}',
  ];
  await user.ask("fixer", task.join("\n"));

  const results = (await user.entries("fixer")).flatMap(({ content }) => toolResultsOf(content).map(resultText));
  expect(results[0]).toContain("add(2, 2) gives 0");
  expect(results[2]).toContain("AssertionError");
  expect(results[3]).toContain("passed");
  expect(github.state.issues[1], results.join("\n")).toMatchObject({
    body: "Closes #1",
    head: { ref: "fix-add" },
    base: { ref: "main" },
  });
  expect(github.git("show", "fix-add:add.mjs")).toContain("a + b");
  expect(github.git("log", "-1", "--format=%an <%ae>", "fix-add")).toBe("Test User <user@example.com>");

  const { container_name: container } = await user.agent("fixer");
  const secrets = [github.token, github.login];
  // The last pattern is one that is there, to show that the search works.
  const patterns = [...secrets, "Make add add"].map((text) => `-e '${text}'`).join(" ");
  const found = await world.inContainer(
    container,
    `grep -rahoFs ${patterns} /data /etc /home /opt/csa /root /run /tmp /var`,
    "0",
  );
  expect(new Set(found.trim().split("\n"))).toEqual(new Set(["Make add add"]));
  expect(world.filesHolding("GIT_CONFIG_COUNT=")).toContain(world.workspace("fixer", "processes"));
  for (const secret of secrets) {
    expect(world.filesHolding(secret)).toEqual([]);
    expect(world.inspect(container) + world.model.requests.map(({ body }) => body)).not.toContain(secret);
  }
});
