import type * as z from "zod";
import { UserError } from "./errors.ts";

/** Parses input from outside, or throws an error that names each bad field. `what` names the input. */
export function parse<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 10)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  throw new UserError("invalid", `Invalid ${what}. ${problems.join("; ")}`);
}
