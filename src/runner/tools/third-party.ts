// Gives the tools of custom files and MCP servers names and schemas that every provider accepts.
import { portableSchema } from "./schema.ts";
import type { AgentTool } from "./tool.ts";

const MAX_NAME_LENGTH = 64;
const MAX_DESCRIPTION_LENGTH = 10_000;
const TOOL_NAME = /^[a-zA-Z_][\w-]{0,63}$/;
const PARAMETER_NAME = /^[\w.-]{1,64}$/;

/** The tools of one file or server, as it describes them. */
export interface ToolSource {
  name: string;
  tools: AgentTool[];
}

/** Strands takes `a-b` and `a_b` for one name. */
const keyOf = (name: string): string => name.replaceAll("-", "_");

/** Each source's tools, renamed where need be. Earlier tools keep their names, so adding a source changes none. */
export function adoptTools(own: readonly AgentTool[], sources: ToolSource[]): Map<ToolSource, AgentTool[]> {
  const taken = new Set(own.map(({ spec }) => keyOf(spec.name)));
  const isFree = (name: string): boolean => TOOL_NAME.test(name) && !taken.has(keyOf(name));
  const adoptAll = (source: ToolSource): AgentTool[] =>
    source.tools.map((tool) => {
      const name = isFree(tool.spec.name) ? tool.spec.name : aliasFor(`${source.name}_${tool.spec.name}`, isFree);
      taken.add(keyOf(name));
      return adopt(tool, name, source.name);
    });
  return new Map(sources.map((source) => [source, adoptAll(source)]));
}

function aliasFor(original: string, isFree: (name: string) => boolean): string {
  const plain = original.replace(/[^\w-]/g, "_").replace(/^(?=[\d-])/, "_");
  let alias = plain;
  for (let attempt = 0; !isFree(alias); attempt++) {
    // Few agents need this, and importing it would slow every runner's start.
    const digest = process.getBuiltinModule("node:crypto").hash("sha256", `${attempt}${original}`).slice(0, 8);
    alias = `${plain.slice(0, MAX_NAME_LENGTH - digest.length - 1)}_${digest}`;
  }
  return alias;
}

function adopt({ spec, run }: AgentTool, name: string, source: string): AgentTool {
  const schema = portableSchema(spec.inputSchema);
  const aliases = new Map<string, string>();
  const originals = new Map<string, string>();
  for (const key of Object.keys(schema.properties).filter((one) => !PARAMETER_NAME.test(one))) {
    const alias = aliasFor(
      key,
      (one) => PARAMETER_NAME.test(one) && !(one in schema.properties) && !originals.has(one),
    );
    aliases.set(key, alias);
    originals.set(alias, key);
  }
  const origin = name === spec.name ? "" : `(${spec.name} of ${source}) `;
  const description = (origin + (spec.description.trim() || spec.name)).slice(0, MAX_DESCRIPTION_LENGTH).toWellFormed();
  const required = schema.required.map((key) => aliases.get(key) ?? key);
  return {
    spec: { name, description, inputSchema: { ...schema, properties: renamed(schema.properties, aliases), required } },
    run: (input, context) => run(originals.size > 0 ? renamed(input as object, originals) : input, context),
  };
}

function renamed(object: object, names: Map<string, string>): object {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [names.get(key) ?? key, value]));
}
