import { messageOf, UserError } from "../../lib/errors.ts";
import { Recent } from "../../lib/recent.ts";
import type { Caller } from "../../settings/caller.ts";
import { checkEndpoint } from "../aws.ts";
import { awsProfile, checkProfileExists } from "../aws-profile.ts";
import { adviceFor } from "./advice.ts";
import { credentialsAdvice, hasCredentials, type Provider, parseModel } from "./choice.ts";
import type { GatewayModel, ModelChoice } from "./model.ts";
import type { Connect } from "./providers/connection.ts";
import type { RetryingModel } from "./retrying-model.ts";

const PROVIDERS: Record<Provider, () => Promise<{ connect: Connect }>> = {
  bedrock: () => import("./providers/bedrock.ts"),
  anthropic: () => import("./providers/anthropic.ts"),
  openai: () => import("./providers/openai.ts"),
  google: () => import("./providers/google.ts"),
};

const MODEL_SETTING = /^(model|aws|anthropic|openai|google)_/;
const MODEL_VARIABLE = /^(AWS_|OPENAI_|HOME$|USERPROFILE$|PATH$)|_proxy$/i;

/** The models in use. Callers share one only if they have the same credentials and settings. */
export class Models {
  readonly #models = new Recent<{ opening?: Promise<GatewayModel> }>(64);

  async get(caller: Caller, choice: ModelChoice): Promise<GatewayModel> {
    const entry = this.#models.get(identityOf(caller, choice), () => ({}));
    entry.opening ??= open(caller, choice).catch((error) => {
      entry.opening = undefined;
      throw error;
    });
    return entry.opening;
  }
}

/** Whether the provider accepts the caller's credentials. It costs no tokens. */
export async function checkCredentials(
  caller: Caller,
  choice: ModelChoice,
): Promise<{ passed: boolean; detail: string; guidance?: string }> {
  const { model } = choice;
  try {
    const failure = await (await open(caller, choice)).probe();
    if (!failure) return { passed: true, detail: `${model}: the credentials were accepted.` };
    return { passed: false, detail: `${model}: ${failure.reason}.`, guidance: adviceFor(failure, model) || undefined };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { passed: false, detail: `${model} cannot be used.`, guidance: messageOf(error) };
  }
}

async function open(caller: Caller, choice: ModelChoice): Promise<RetryingModel> {
  const { provider, id } = parseModel(choice.model);
  if (!hasCredentials(caller, choice)) {
    if (provider === "bedrock") checkProfileExists(awsProfile(caller, choice.aws_profile));
    throw new UserError("invalid", `There are no credentials for ${choice.model}. ${credentialsAdvice(choice.model)}`);
  }
  const baseUrl = provider !== "bedrock" && caller.settings[`${provider}_base_url`];
  if (baseUrl) checkEndpoint(baseUrl, `The base URL for ${provider}`);
  const [{ connect }, { RetryingModel }] = await Promise.all([PROVIDERS[provider](), import("./retrying-model.ts")]);
  return new RetryingModel(caller, choice.model, connect(caller, id, choice));
}

function identityOf(caller: Caller, { model, aws_profile, aws_region }: ModelChoice): string {
  return JSON.stringify([
    [model, aws_profile, aws_region],
    Object.entries(caller.settings).filter(([key]) => MODEL_SETTING.test(key)),
    Object.entries(caller.env).filter(([name]) => MODEL_VARIABLE.test(name)),
    model.startsWith("bedrock/") && awsProfile(caller, aws_profile),
  ]);
}
