import type * as z from "zod";
import type { Operation } from "../operation.ts";
import { agentOperations } from "./agents.ts";
import { containerOperations } from "./containers.ts";
import { doctorOperations } from "./doctor.ts";
import { incidentOperations } from "./incident.ts";
import { messageOperations } from "./messages.ts";
import { metricsOperations } from "./metrics.ts";
import { portabilityOperations } from "./portability.ts";

const definitions = {
  ...messageOperations,
  ...agentOperations,
  ...portabilityOperations,
  ...containerOperations,
  ...incidentOperations,
  ...doctorOperations,
  ...metricsOperations,
};

export type OperationName = keyof typeof definitions;
export type InputOf<Name extends OperationName> = z.input<(typeof definitions)[Name]["input"]>;
export type OutputOf<Name extends OperationName> = z.output<(typeof definitions)[Name]["output"]>;

export const operations: ReadonlyMap<string, Operation> = new Map(Object.entries(definitions));
