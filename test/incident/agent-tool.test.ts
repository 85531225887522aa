import { expect, test } from "vitest";
import { incidentTool } from "../../src/incident/agent-tool.ts";
import { settingsSchema } from "../../src/settings/schema.ts";

const toolFor = (incident) => incidentTool({ cwd: "/", env: {}, settings: settingsSchema.parse({ incident }) });

test("agents have no reader until the settings give them one", () => {
  expect(toolFor(undefined)).toBeUndefined();
});

test("the tool offers only the reads that the settings allow for", () => {
  const { spec } = toolFor({ mode: "aws", scope: ["api"], aws: { api: { region: "eu-west-1", log_group: "api" } } });
  expect(spec.description).toContain('- "api": logs.read\n');
  expect(Object.keys(spec.inputSchema.properties)).toEqual(["plan"]);
});

test.each([
  [{}, "`incident` in the settings file. scope"],
  [{ scope: ["api"], plan: [] }, 'Unrecognized key: "plan"'],
  [{ scope: ["api"], aws: { api: { region: "eu-west-1", cluster: "prod" } } }, "use aws mode"],
  [{ scope: ["api"], mode: "aws" }, '"api" is in the scope and cannot be read'],
])("the setting %j is an error", (incident, message) => {
  expect(() => toolFor(incident)).toThrow(message);
});
