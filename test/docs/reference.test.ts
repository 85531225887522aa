// The reference pages are made from the code. After a change to it: npm test -- test/docs --update
import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import * as z from "zod";
import { program } from "../../src/cli/program.ts";
import { operations } from "../../src/host/operations/index.ts";
import { packageFile } from "../../src/lib/package.ts";
import { eachSetting } from "../../src/settings/load.ts";

const code = (value) => (value === undefined ? "" : `\`${typeof value === "string" ? value : JSON.stringify(value)}\``);
const cell = (text = "") => text.replaceAll("|", "\\|").replaceAll("\n", " ");
const table = (head, rows) =>
  rows.length === 0
    ? []
    : [
        [head, head.map(() => "---"), ...rows]
          .map((row) => `| ${row.map((text) => cell(text)).join(" | ")} |`)
          .join("\n"),
      ];

function expectPage(name, title, parts) {
  const page = [`# ${title}`, "<!-- Made from the code by test/docs/reference.test.ts. -->", ...parts].join("\n\n");
  return expect(`${page}\n`).toMatchFileSnapshot(packageFile(`docs/reference/${name}.md`));
}

function typeOf(schema) {
  if (schema.enum) return schema.enum.map(code).join(", ");
  if (schema.anyOf) return [...new Set(schema.anyOf.map(typeOf))].join(" or ");
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  return schema.properties ? code(`{${Object.keys(schema.properties).join(", ")}}`) : String(schema.type ?? "any");
}

test("the reference of operations is up to date", () => {
  const section = ([name, { description, input, output }]) => {
    const { properties, required = [] } = z.toJSONSchema(input, { io: "input" });
    const rows = Object.entries(properties).map(([field, schema]) => [
      code(field),
      typeOf(schema),
      required.includes(field) ? "required" : code(schema.default),
      schema.description,
    ]);
    const fields = Object.keys(output.shape ?? {}).map(code);
    const returns = fields.length > 0 ? [`Returns ${fields.join(", ")}.`] : [];
    return [`### ${name}`, description, ...table(["Input", "Type", "Default", "Meaning"], rows), ...returns];
  };
  const sections = (tool) => [...operations].filter(([, operation]) => operation.tool === tool).flatMap(section);
  return expectPage("tools", "Tools and operations", [
    'Each is also `POST /api/<name>` and a call of the typed client: see [the API](../api.md). A failure is `{status: "error", error}`.',
    "## MCP tools",
    ...sections(true),
    "## Other operations",
    ...sections(false),
  ]);
});

test("the reference of commands is up to date", () => {
  const sections = (command, path) =>
    command.commands.flatMap((child) => {
      const name = `${path} ${child.name()}`;
      if (child.commands.length > 0) return sections(child, name);
      const help = child.createHelp();
      const rows = [
        ...child.registeredArguments.map((argument) => [code(argument.name()), help.argumentDescription(argument)]),
        ...child.options.map((option) => [code(option.flags), help.optionDescription(option)]),
      ];
      const sentence = child.description().replace(/^./, (first) => first.toUpperCase());
      return [
        `## ${name}`,
        `${code(`${name} ${child.usage()}`)}: ${sentence}.`,
        ...table(["Argument", "Meaning"], rows),
      ];
    });
  return expectPage("commands", "Commands", [
    "`csa` is short for `containerized-strands-agents`. Results go to stdout. Progress and errors go to stderr, and an error exits with a code other than 0.",
    ...sections(program(), "csa"),
  ]);
});

test("the reference of settings is up to date", () => {
  const rows = [...eachSetting()].map(({ keys, schema, meta }) => {
    const fallback = schema.parse(undefined);
    const shown = Array.isArray(fallback)
      ? fallback.map(code).join(", ")
      : JSON.stringify(fallback) === "{}"
        ? ""
        : code(fallback);
    return [code(keys.join(".")), code(meta.variable), shown, meta.description];
  });
  return expectPage("settings", "Settings", [
    "Settings come from `~/.config/containerized-strands-agents/settings.yaml` (under `XDG_CONFIG_HOME` if that is set) and from variables. A variable wins over the file, and an unknown key is an error. A change applies from the next call, with no restart.",
    "A dotted key is nested in the file. A list in a variable is separated by commas. A relative path starts at the file's folder or, in a variable, at the front end's directory.",
    "```yaml\nmodel: anthropic/claude-sonnet-5\nidle_timeout: 60\nsecurity:\n  memory_limit: 8g\n```",
    ...table(["Key", "Variable", "Default", "Meaning"], rows),
  ]);
});

test("every link between the docs leads somewhere", () => {
  const broken = globSync(["*.md", "docs/**/*.md"], { cwd: packageFile(".") }).flatMap((page) =>
    [...readFileSync(packageFile(page), "utf8").matchAll(/\]\((?!https?:|#)([^)#]+)/g)]
      .filter(([, target]) => !existsSync(packageFile(join(dirname(page), target))))
      .map(([, target]) => `${page}: ${target}`),
  );
  expect(broken).toEqual([]);
});
