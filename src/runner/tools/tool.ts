// What a tool is to the runner, and how the built-in ones declare their input. They use no schema library, whose
// loading would take longer than the rest of the runner's start.
import type { ToolContext } from "@strands-agents/sdk";
import type { ToolResult, ToolSpec } from "../../protocol/conversation.ts";

export type Outcome = Omit<ToolResult, "toolUseId">;

export interface AgentTool {
  spec: ToolSpec;
  /** A rejection becomes an error result. */
  run(input: unknown, context: ToolContext): Promise<Outcome>;
}

export const success = (text: string): Outcome => ({ status: "success", content: [{ text }] });
export const failure = (text: string): Outcome => ({ status: "error", content: [{ text }] });

/** What a tool printed, and if it failed, how. */
export const outcomeOf = (output: string, problem: string | undefined): Outcome =>
  problem ? failure(withNote(output, problem)) : success(output);

export const withNote = (output: string, note: string): string =>
  `${output}${output === "" || output.endsWith("\n") ? "" : "\n"}[${note}]`;

interface Field<Value> {
  schema: object;
  expected: string;
  optional?: boolean;
  accepts(value: unknown): value is Value;
}

const field = <Value>(schema: object, expected: string, accepts: (value: unknown) => boolean): Field<Value> => ({
  schema,
  expected,
  accepts: accepts as Field<Value>["accepts"],
});
const isText = (value: unknown): boolean => typeof value === "string";

export const text = (description: string) => field<string>({ type: "string", description }, "a string", isText);
export const flag = (description: string) =>
  field<boolean>({ type: "boolean", description }, "true or false", (value) => typeof value === "boolean");
export const integer = (description: string, minimum: number, maximum = Number.POSITIVE_INFINITY) =>
  field<number>(
    { type: "integer", description },
    `a whole number from ${minimum}${Number.isFinite(maximum) ? ` to ${maximum}` : ""}`,
    (value) => Number.isInteger(value) && Number(value) >= minimum && Number(value) <= maximum,
  );
export const texts = (description: string) =>
  field<string[]>(
    { type: "array", items: { type: "string" }, description },
    "a list of strings",
    (value) => Array.isArray(value) && value.every(isText),
  );
export const choice = <const Name extends string>(description: string, names: Name[]) =>
  field<Name>({ type: "string", enum: names, description }, `one of ${names.join(", ")}`, (value) =>
    names.includes(value as Name),
  );
export const optional = <Value>(required: Field<Value>): Field<Value | undefined> => ({ ...required, optional: true });

export const DEFAULT_TIMEOUT_SECONDS = 600;
export const timeoutField = optional(
  integer(`Seconds before it is stopped. Default: ${DEFAULT_TIMEOUT_SECONDS}.`, 1, 86_400),
);

type Fields = Record<string, Field<unknown>>;
type Input<Shape extends Fields> = { [Name in keyof Shape]: Shape[Name] extends Field<infer Value> ? Value : never };

export function defineTool<Shape extends Fields>(definition: {
  name: string;
  description: string;
  input: Shape;
  run(input: Input<Shape>, context: ToolContext): Promise<Outcome>;
}): AgentTool {
  const { name, description, input: fields, run } = definition;
  const entries = Object.entries(fields);
  const inputSchema = {
    type: "object",
    properties: Object.fromEntries(entries.map(([key, { schema }]) => [key, schema])),
    required: entries.flatMap(([key, { optional }]) => (optional ? [] : key)),
  };
  return {
    spec: { name, description, inputSchema },
    run: async (input, context) => run(checkInput(fields, input) as Input<Shape>, context),
  };
}

function checkInput(fields: Fields, input: unknown): Record<string, unknown> {
  // Some models send null for what they leave out.
  const given = Object.fromEntries(Object.entries(input ?? {}).filter(([, value]) => value !== null));
  const names = Object.keys(fields);
  const problems = [
    ...Object.entries(fields).flatMap(([name, { accepts, expected, optional }]) =>
      accepts(given[name]) || (optional && !(name in given)) ? [] : `${name} must be ${expected}`,
    ),
    ...Object.keys(given).flatMap((name) => (names.includes(name) ? [] : `${name} is not one of ${names.join(", ")}`)),
  ];
  if (problems.length > 0) throw new Error(`Invalid input: ${problems.join("; ")}.`);
  return given;
}
