import * as z from "zod";
import { operation } from "../operation.ts";

export const metricsOperations = {
  get_metrics: operation({
    description: "The host's metrics, in Prometheus's text format. Counting starts with the first call.",
    input: z.strictObject({}),
    output: z.object({ text: z.string() }),
    effect: "read",
    tool: false,
    run: async (_, { host }) => ({ text: await (await import("../metrics.ts")).metricsOf(host.agents) }),
  }),
};
