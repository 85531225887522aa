import * as z from "zod";
import { operation, success } from "../operation.ts";

const checkSchema = z.object({
  name: z.string(),
  passed: z.boolean(),
  detail: z.string(),
  guidance: z.string().optional(),
});

export type Check = z.infer<typeof checkSchema>;

export const doctorOperations = {
  doctor: operation({
    description: "Check the engine, the agent image and the model's credentials, and say how to fix each.",
    input: z.strictObject({
      build: z.boolean().default(false).describe("Build the agent image now if it is missing."),
    }),
    output: z.object({ status: success, ready: z.boolean(), data_dir: z.string(), checks: z.array(checkSchema) }),
    effect: "write",
    tool: false,
    async run({ build }, call) {
      const checks = await (await import("../doctor.ts")).examine(build, call);
      return {
        status: "success" as const,
        ready: checks.every(({ passed }) => passed),
        data_dir: call.host.dataDir,
        checks,
      };
    },
  }),
};
