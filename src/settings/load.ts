import { dirname } from "node:path";
import { isScalar, parseDocument } from "yaml";
import * as z from "zod";
import { messageOf, UserError } from "../lib/errors.ts";
import { readTextIfPresent } from "../lib/files.ts";
import { parse } from "../lib/validation.ts";
import type { Caller } from "./caller.ts";
import { type Env, resolvePath, settingsFile } from "./locations.ts";
import { type SettingMeta, type Settings, settingsSchema } from "./schema.ts";

/** The caller that a process with this directory and environment is. */
export function loadCaller(cwd: string, env: Env): Caller {
  return { cwd, env, settings: loadSettings(cwd, env), approved: [] };
}

function loadSettings(cwd: string, env: Env): Settings {
  const file = settingsFile(env);
  const settings = parse(settingsSchema, readYaml(file), `settings in ${file}`);
  for (const { keys, schema, meta } of eachSetting()) {
    const parent = keys.slice(0, -1).reduce((values, key) => values[key] as Values, settings as Values);
    const key = keys.at(-1) as string;
    const override = meta.variable && env[meta.variable]?.trim();
    if (override) parent[key] = parse(schema, fromText(override, schema), `${meta.variable}`);
    if (meta.path) parent[key] = resolveAll(parent[key], override ? cwd : dirname(file), env);
  }
  return settings;
}

type Values = Record<string, unknown>;

interface Setting {
  keys: string[];
  schema: z.ZodType;
  meta: SettingMeta;
}

export function* eachSetting(shape: z.ZodRawShape = settingsSchema.shape, parents: string[] = []): Generator<Setting> {
  for (const [key, schema] of Object.entries(shape) as [string, z.ZodType][]) {
    const keys = [...parents, key];
    if (schema instanceof z.ZodPrefault) yield* eachSetting((schema.unwrap() as z.ZodObject).shape, keys);
    else yield { keys, schema, meta: schema.meta() as unknown as SettingMeta };
  }
}

function readYaml(file: string): unknown {
  // The parser does not end a line at a bare CR, so a comment would swallow the whole file.
  const text = (readTextIfPresent(file, "settings file") ?? "").replace(/\r\n?/g, "\n");
  const document = parseDocument(text, { prettyErrors: true });
  for (const { keys, schema, meta } of eachSetting()) {
    if (meta.variable && document.has(meta.variable)) {
      throw new UserError("invalid", `In the settings file ${file}, ${meta.variable} is written ${keys.join(".")}.`);
    }
    const node = document.getIn(keys, true);
    if (isScalar(node) && node.value !== null && node.source?.trim()) node.value = fromText(node.source, schema);
  }
  try {
    if (document.errors[0]) throw document.errors[0];
    // A key with nothing after it, as when its lines are commented out, is a key left unset.
    return document.toJS({ reviver: (_key, value) => value ?? undefined }) ?? {};
  } catch (cause) {
    // Only the first line: the rest quotes the file, which may hold a key.
    const reason = messageOf(cause).split("\n")[0]?.replace(/:$/, "");
    const hint = cause instanceof ReferenceError ? " Put a value that starts with * in quotes." : "";
    throw new UserError("invalid", `The settings file ${file} is not valid YAML: ${reason}.${hint}`);
  }
}

/** Reads text as the setting's type. The schema then refuses, by name, what does not fit. */
function fromText(text: string, schema: z.ZodType): unknown {
  const inner = (schema as z.ZodOptional).unwrap();
  if (inner instanceof z.ZodNumber) return Number(text);
  if (inner instanceof z.ZodBoolean) return z.stringbool().safeParse(text).data ?? text;
  if (inner instanceof z.ZodArray) return text.split(",").flatMap((item) => item.trim() || []);
  if (!(inner instanceof z.ZodRecord)) return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function resolveAll(value: unknown, base: string, env: Env): unknown {
  if (Array.isArray(value)) return value.map((path) => resolvePath(path, base, env));
  return typeof value === "string" ? resolvePath(value, base, env) : value;
}
