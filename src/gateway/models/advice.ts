import { credentialsAdvice, parseModel } from "./choice.ts";
import type { Failure } from "./failure.ts";

/** What the user can do about a failure. */
export function adviceFor({ kind, reason }: Failure, model: string): string {
  const { provider } = parseModel(model);
  const isBedrock = provider === "bedrock";
  switch (kind) {
    case "transient":
      return "Check the network and the provider's status and rate limits, then try again.";
    case "billing":
      return "Add credit or raise the spending limit of the account, then try again.";
    case "certificate":
      return "If a private authority signed it, set NODE_EXTRA_CA_CERTS to that one's file and run `csa host stop`.";
    case "expired":
    case "credentials":
      if (reason.includes("aws sso login")) return "";
      return isBedrock
        ? `Check that the credentials are current and may use this model in this region. ${credentialsAdvice(model)}`
        : `Check that the key is current and may use this model. ${credentialsAdvice(model)}`;
    case "unknown_model":
      return `Check the id in \`model\` or CONTAINERIZED_AGENTS_MODEL${
        isBedrock
          ? ", and the region. Most Bedrock models need an inference profile's id, which starts with `global.` or `us.`."
          : ", and the base URL if you set one."
      }`;
    default:
      return "Check the provider's settings, or give the agent another `model`.";
  }
}
