// Maps each operation to its one AWS call. An SDK client is loaded only when a read needs it.
import { type AwsClientConfig, awsClientConfig } from "../../gateway/aws.ts";
import type { AwsCredentials } from "../../gateway/aws-chain.ts";
import { UserError } from "../../lib/errors.ts";
import { parse } from "../../lib/validation.ts";
import type { Caller } from "../../settings/caller.ts";
import { loadCaller } from "../../settings/load.ts";
import { own, type Provider } from "../provider.ts";
import { type AwsService, boundsSchema, type ReadOperation } from "../schema.ts";
import type { AwsRead } from "./request.ts";

interface Reader {
  needs: (keyof AwsService)[];
  windowed: boolean;
  load(): Promise<{ read: AwsRead }>;
}

const READERS: Record<ReadOperation, Reader> = {
  "inventory.list": { needs: ["cluster"], windowed: false, load: () => import("./inventory.ts") },
  "metrics.read": { needs: ["cluster", "start", "end"], windowed: true, load: () => import("./metrics.ts") },
  "logs.read": { needs: ["log_group"], windowed: true, load: () => import("./logs.ts") },
};

const RENEW_MS = 5 * 60_000;
const servicesSchema = boundsSchema.pick({ aws: true });

/** Reads from AWS where the input's `aws` says, with the caller's credentials: by default, this process's. */
export function awsProvider(
  input: { aws?: Record<string, AwsService> },
  caller: Caller = loadCaller(process.cwd(), process.env),
): Provider {
  const { aws } = parse(servicesSchema, { aws: input.aws }, "incident input");

  function settingsFor(operation: ReadOperation, resource: string): AwsService {
    const service = own(aws, resource);
    const missing = (["region", ...READERS[operation].needs] as const).filter((key) => !service?.[key]);
    if (service && missing.length === 0) return service;
    throw new UserError("invalid", `${operation} on "${resource}" needs ${missing.join(", ")} under aws.${resource}.`);
  }

  // Finding credentials may run a program or assume a role, so reads share them until they near their end.
  let known: AwsCredentials | undefined;
  let finding: Promise<AwsCredentials> | undefined;
  function configFor(service: string, region: string): AwsClientConfig {
    const config = awsClientConfig(caller, { region, service });
    const credentials = async () => {
      if (known && Number(known.expiration ?? Infinity) > Date.now() + RENEW_MS) return known;
      // An attempt that timed out may have left a lookup that is still waiting for the user.
      finding ??= config.credentials().finally(() => {
        finding = undefined;
      });
      known = await finding;
      return known;
    };
    return { ...config, credentials };
  }

  return {
    mode: "aws",
    locate(operation, resource) {
      const { region, start, end } = settingsFor(operation, resource);
      return { region, window: READERS[operation].windowed && start && end ? { start, end } : undefined };
    },
    async read(operation, resource, context) {
      const service = settingsFor(operation, resource);
      const { read } = await READERS[operation].load();
      return read({ ...service, name: resource }, { ...context, configFor: (api) => configFor(api, service.region) });
    },
  };
}
