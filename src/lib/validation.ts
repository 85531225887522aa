import type * as z from "zod";
import { UserError } from "./errors.ts";

const plainWords: z.core.$ZodErrorMap = ({ code, input }) =>
  code === "invalid_type" && input === undefined ? "it is required" : undefined;

/** Parses input from outside, or throws an error that names each bad field. `what` names the input. */
export function parse<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  const result = schema.safeParse(value, { error: plainWords });
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 10)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  throw new UserError("invalid", `Invalid ${what}. ${problems.join("; ")}`);
}
