// One tool schema that a provider refuses fails every model call, so a third party's is reshaped into what all accept.
type Schema = Record<string, unknown>;

const MAX_DEPTH = 40;
const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"];
const COMBINATORS = ["allOf", "anyOf", "oneOf"];
const HOLDS_SCHEMAS = [...COMBINATORS, "items", "prefixItems", "additionalProperties", "not"];
const HOLDS_NAMED_SCHEMAS = ["properties", "patternProperties", "$defs", "definitions"];

const isObject = (value: unknown): value is Schema =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const objectOr = (value: unknown): Schema => (isObject(value) ? value : {});
const listOr = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export interface ObjectSchema extends Schema {
  properties: Schema;
  required: string[];
}

/** A plain object schema that accepts at least what `given` does. The tool still checks its own input. */
export function portableSchema(given: unknown): ObjectSchema {
  const root = objectOr(tidy(objectOr(given), 0));
  const { properties, required } = flatten(root, root, new Set());
  const { $defs, definitions, description } = root;
  const isCombined = [...COMBINATORS, "$ref"].some((key) => key in root);
  const additionalProperties = isCombined ? undefined : root.additionalProperties;
  const named = required.filter((name) => Object.hasOwn(properties, name));
  return { type: "object", description, properties, required: named, additionalProperties, $defs, definitions };
}

/** Merges the branches of `oneOf`, `anyOf` and `allOf`, which providers refuse at the root. */
function flatten(schema: Schema, root: Schema, followed: Set<unknown>): ObjectSchema {
  const flat = (branches: unknown): ObjectSchema[] =>
    listOr(branches).map((one) => flatten(objectOr(one), root, followed));
  const all = flat(schema.allOf);
  if (typeof schema.$ref === "string" && !followed.has(schema.$ref)) {
    followed.add(schema.$ref);
    const target = schema.$ref
      .split("/")
      .slice(1)
      .reduce<unknown>((parent, key) => objectOr(parent)[key], root);
    all.push(...flat([target]));
  }
  const alternatives = [...flat(schema.anyOf), ...flat(schema.oneOf)];

  const variants = new Map<string, Map<string, unknown>>();
  for (const { properties } of [...all, ...alternatives]) {
    for (const [name, property] of Object.entries(properties)) {
      variants.set(name, (variants.get(name) ?? new Map()).set(JSON.stringify(property), property));
    }
  }
  const merged = [...variants].map(([name, kinds]) => [
    name,
    kinds.size > 1 ? { anyOf: [...kinds.values()] } : [...kinds.values()][0],
  ]);
  const alwaysRequired = alternatives[0]?.required.filter((name) =>
    alternatives.every((one) => one.required.includes(name)),
  );
  const required = [
    ...listOr(schema.required).map(String),
    ...all.flatMap((one) => one.required),
    ...(alwaysRequired ?? []),
  ];
  return {
    properties: { ...Object.fromEntries(merged), ...objectOr(schema.properties) },
    required: [...new Set(required)],
  };
}

/** Drops or updates what older drafts allowed and hand-written schemas get wrong. */
function tidy(schema: unknown, depth: number): unknown {
  if (typeof schema === "boolean") return schema;
  if (depth > MAX_DEPTH) return {};
  if (Array.isArray(schema)) return schema.map((one) => tidy(one, depth + 1));
  const { $schema, ...result } = objectOr(schema);
  for (const key of HOLDS_SCHEMAS) if (key in result) result[key] = tidy(result[key], depth + 1);
  for (const key of HOLDS_NAMED_SCHEMAS.filter((one) => one in result)) {
    const entries = Object.entries(objectOr(result[key]));
    result[key] = Object.fromEntries(entries.map(([name, one]) => [name, tidy(objectOr(one), depth + 1)]));
  }
  if (![result.type].flat().every((type) => TYPES.includes(type as string))) delete result.type;
  if (!Array.isArray(result.required)) delete result.required;
  for (const key of ["exclusiveMinimum", "exclusiveMaximum"]) if (typeof result[key] !== "number") delete result[key];
  if (Array.isArray(result.items)) result.items = result.items.length > 0 ? { anyOf: result.items } : {};
  if ([result.type].flat().includes("array")) result.items ??= {};
  return result;
}
