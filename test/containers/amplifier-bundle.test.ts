import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { packageFile } from "../../src/lib/package.ts";
import { ownWorld } from "../support/use-world.ts";

const read = (path) => readFileSync(packageFile(path), "utf8");

test("the bundle leads to a server that offers the tool and its guide", async () => {
  const { bundle, includes } = parse(read("bundle.md").split("---\n")[1]);
  const own = includes.find((include) => include.bundle.startsWith(`${bundle.name}:`));
  const [{ module, config }] = parse(read(own.bundle.split(":")[1])).tools;
  expect(module).toBe("tool-mcp");

  const server = packageFile(JSON.parse(read("package.json")).bin[config.servers.csa.command]);
  const { client } = await (await ownWorld()).mcp({ server });
  const { inputSchema } = (await client.listTools()).tools.find(({ name }) => name === "containers");
  expect(inputSchema.properties.operation.enum).toHaveLength(19);

  const { messages } = await client.getPrompt({ name: "container-operator" });
  const known = [...Object.keys(inputSchema.properties), ...inputSchema.properties.operation.enum];
  const others = messages[0].content.text.match(/\b[a-z]+(_[a-z]+)+\b/g).filter((word) => !known.includes(word));
  expect(others).toEqual(["provisioning_report", "connect_command"]);
});
