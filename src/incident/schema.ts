// The reader's input and result. Front ends load this on every start, so it imports nothing but zod.
import * as z from "zod";

export const OPERATIONS = ["inventory.list", "metrics.read", "logs.read"] as const;

const operationSchema = z.enum(OPERATIONS, {
  error: ({ input }) => `${JSON.stringify(input)} is not an operation. Use ${OPERATIONS.join(", ")}`,
});
const name = z.string().min(1).max(512);
const actionSchema = z.strictObject({ operation: operationSchema, resource: name });

export const planSchema = z.array(actionSchema).min(1, "needs an action").max(10, "has more than 10 actions");
export const modeSchema = z.enum(["recording", "aws"]);

/** Rewrites the usual spellings of a time, such as `2026-03-01 09:00 +0100`, as RFC 3339. */
function respell(time: string): string {
  const parts = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(?:Z|UTC|GMT|([+-]\d\d):?(\d\d)?)$/i.exec(
    time.trim(),
  );
  if (!parts) return time;
  const [, date, minute, second = ":00", zoneHours, zoneMinutes = "00"] = parts;
  return `${date}T${minute}${second}${zoneHours ? `${zoneHours}:${zoneMinutes}` : "Z"}`;
}

const rfc3339 = z.iso.datetime({ offset: true });
const timeSchema = z
  .string()
  .overwrite(respell)
  .refine((time) => rfc3339.safeParse(time).success, {
    abort: true,
    error: ({ input }) => `${JSON.stringify(input)} is not a time with a time zone, such as 2026-03-01T09:00:00Z`,
  })
  .refine((time) => Date.parse(time) >= 0, "is before 1970");

const serviceSchema = z
  .strictObject({
    // The region becomes part of a host name.
    region: z.string("needs a region, such as eu-west-1").regex(/^[a-z]+(-[a-z]+)+-\d+$/, "is not a region's name"),
    cluster: name.optional(),
    log_group: name.optional(),
    start: timeSchema.optional().describe("With a time zone, such as 2026-03-01T09:00:00Z."),
    end: timeSchema.optional(),
  })
  .refine(({ start, end }) => (start === undefined) === (end === undefined), "give both start and end, or neither")
  .refine(({ start, end }) => !(start && end && Date.parse(end) <= Date.parse(start)), "end must come after start");

const sourceSchema = z.object({
  region: z.string().optional(),
  window: z.object({ start: z.string(), end: z.string() }).optional(),
});

const noteSchema = z.strictObject({
  ...sourceSchema.shape,
  cut: z.array(z.string()).optional(),
  error: z.string().optional(),
});

const byRead = <Value extends z.ZodType>(value: Value) => z.record(z.string(), z.partialRecord(operationSchema, value));

/** All that a model has no say in. */
export const boundsSchema = z.strictObject({
  scope: z.array(name).min(1, "needs a service").max(1000).describe("The only services that may be read."),
  max_steps: z.int().min(1).default(5).describe("Actions that may run."),
  max_chars: z.int().min(1).max(1_000_000).default(4000).describe("Characters of JSON in all values together."),
  retries: z.int().min(0).max(10).default(1).describe("Further attempts after a timeout."),
  recordings: byRead(z.unknown()).optional().describe("For recording mode: values by service, then by operation."),
  recording_notes: byRead(noteSchema).optional().describe("What a saved live run knew about its recordings."),
  aws: z
    .record(z.string(), serviceSchema)
    .optional()
    .describe(
      "For aws mode, by ECS service name. inventory.list needs cluster; metrics.read needs cluster, start and end; logs.read needs log_group.",
    ),
});

export const requestSchema = boundsSchema.extend({
  plan: planSchema.optional().describe("The reads to make, in order. Give this or question."),
  question: z.string().trim().min(1).max(20_000).optional().describe("Has a model plan the reads and write findings."),
});

const attemptSchema = z.object({
  outcome: z.enum(["ok", "timeout", "error", "cancelled"]),
  duration_ms: z.number(),
  request_ids: z.array(z.string()).describe("One for each request that AWS answered."),
  error: z.string().optional(),
});

const receiptSchema = z.object({
  number: z.int(),
  ...actionSchema.shape,
  cached: z.boolean(),
  attempts: z.int(),
  attempt_log: z.array(attemptSchema),
  ...sourceSchema.shape,
  request_id: z.string().optional().describe("The last request of the read."),
  sha256: z.string().optional().describe("Of the value's compact JSON. A failed read has none."),
  complete: z.boolean(),
  cut: z.array(z.string()).describe("What the value leaves out."),
});

const findingSchema = z.object({ text: z.string(), receipts: z.array(z.int()) });

export const resultSchema = z.object({
  schema_version: z.literal(1),
  mode: z.string(),
  state: z.enum(["completed", "budget_exhausted", "failed"]),
  reason: z.string().optional().describe("Why the run did not complete."),
  characters: z.int(),
  results: z.array(z.object({ action: actionSchema, value: z.unknown() })),
  receipts: z.array(receiptSchema),
  question: z.string().optional(),
  plan: z.array(actionSchema).optional().describe("The model's plan, once accepted."),
  findings: z.array(findingSchema).optional(),
  rejections: z.array(z.string()).optional().describe("Each plan or answer of the model's that was refused, and why."),
});

export type ReadOperation = (typeof OPERATIONS)[number];
export type Mode = z.infer<typeof modeSchema>;
export type Action = z.infer<typeof actionSchema>;
export type AwsService = z.infer<typeof serviceSchema>;
export type Source = z.infer<typeof sourceSchema>;
export type RecordingNote = z.infer<typeof noteSchema>;
export type Bounds = z.output<typeof boundsSchema>;
export type IncidentRequest = z.input<typeof requestSchema>;
export type Attempt = z.infer<typeof attemptSchema>;
export type Receipt = z.infer<typeof receiptSchema>;
export type Finding = z.infer<typeof findingSchema>;
export type IncidentResult = z.infer<typeof resultSchema>;
