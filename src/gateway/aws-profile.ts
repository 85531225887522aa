// What a caller's variables and shared files say of AWS. It is read on every send, so it loads no SDK.
import { UserError } from "../lib/errors.ts";
import { readTextIfPresent } from "../lib/files.ts";
import type { Caller } from "../settings/caller.ts";
import { type Env, resolvePath } from "../settings/locations.ts";
import type { AwsCredentials } from "./aws-chain.ts";

type Section = Record<string, string | undefined>;

export interface AwsProfile {
  /** Unset when nobody named one, and `default` applies. */
  name?: string;
  /** Unset when neither file has the profile. */
  values?: Section;
  /** Its `services` section, with keys such as `ecs.endpoint_url`. */
  services?: Section;
  /** The keys in the variables. As for the AWS CLI, they win over any profile but one chosen for the occasion. */
  keys?: AwsCredentials;
  files: { AWS_CONFIG_FILE: string; AWS_SHARED_CREDENTIALS_FILE: string };
}

const CREDENTIAL_KEYS = [
  "aws_access_key_id",
  "role_arn",
  "credential_process",
  "sso_session",
  "sso_start_url",
  "login_session",
];

export function awsProfile({ env, cwd, settings }: Caller, chosen?: string): AwsProfile {
  const name = chosen || settings.aws_profile || env.AWS_DEFAULT_PROFILE || undefined;
  const files = {
    AWS_CONFIG_FILE: resolvePath(env.AWS_CONFIG_FILE || "~/.aws/config", cwd, env),
    AWS_SHARED_CREDENTIALS_FILE: resolvePath(env.AWS_SHARED_CREDENTIALS_FILE || "~/.aws/credentials", cwd, env),
  };
  const config = readSections(files.AWS_CONFIG_FILE);
  const key = name ?? "default";
  const parts = [
    key === "default" ? config.get(key) : undefined,
    config.get(`profile ${key}`),
    readSections(files.AWS_SHARED_CREDENTIALS_FILE).get(key),
  ];
  const values: Section | undefined = parts.some(Boolean) ? Object.assign({}, ...parts) : undefined;
  return {
    name,
    values,
    services: config.get(`services ${values?.services}`),
    keys: chosen ? undefined : keysOf(env.AWS_ACCESS_KEY_ID, env.AWS_SECRET_ACCESS_KEY, env.AWS_SESSION_TOKEN),
    files,
  };
}

/** `maybe`: only instance metadata is left, and asking it takes seconds where there is none. */
export function awsCredentialsStatus(env: Env, { name, values, keys }: AwsProfile): "yes" | "maybe" | "no" {
  if (keys) return "yes";
  if (name && name !== "default" && !values) return "no";
  const isConfigured =
    givesCredentials(values) ||
    (env.AWS_WEB_IDENTITY_TOKEN_FILE && env.AWS_ROLE_ARN) ||
    env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI ||
    env.AWS_CONTAINER_CREDENTIALS_FULL_URI;
  if (isConfigured) return "yes";
  return (env.AWS_EC2_METADATA_DISABLED || "false") === "false" ? "maybe" : "no";
}

export function givesCredentials(profile?: Section): boolean {
  return CREDENTIAL_KEYS.some((key) => profile?.[key]);
}

export function keysOf(accessKeyId?: string, secretAccessKey?: string, token?: string): AwsCredentials | undefined {
  return accessKeyId && secretAccessKey
    ? { accessKeyId, secretAccessKey, sessionToken: token || undefined }
    : undefined;
}

/** The SDK would pass over a misspelt profile, and go on to act as somebody else. */
export function checkProfileExists({ name, values, files }: AwsProfile): void {
  if (!name || name === "default" || values) return;
  throw new UserError(
    "invalid",
    `The AWS profile "${name}" is in neither ${files.AWS_CONFIG_FILE} nor ${files.AWS_SHARED_CREDENTIALS_FILE}. ` +
      "Check its name with `aws configure list-profiles`.",
  );
}

function readSections(path: string): Map<string, Section> {
  const sections = new Map<string, Section>();
  let section: Section = {};
  let parent = "";
  for (const line of readIfReadable(path).split("\n")) {
    const text = line.replace(/(^|\s)[#;].*/s, "").trim();
    const equals = text.indexOf("=");
    if (text.startsWith("[")) {
      const title = text.slice(1, -1).replace(/["']/g, "").trim().replace(/\s+/, " ");
      section = sections.get(title) ?? {};
      sections.set(title, section);
      parent = "";
    } else if (equals > 0) {
      const key = text.slice(0, equals).trim().toLowerCase();
      const value = text.slice(equals + 1).trim();
      if (!value || !/^\s/.test(line)) parent = value ? "" : `${key}.`;
      if (value) section[parent + key] = value;
    }
  }
  return sections;
}

/** As for the SDK, a file that cannot be read is empty: `/dev/null` is the usual way to switch one off. */
function readIfReadable(path: string): string {
  try {
    return readTextIfPresent(path, "AWS file") ?? "";
  } catch {
    return "";
  }
}
