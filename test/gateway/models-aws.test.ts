import { createHash } from "node:crypto";
import { ECSClient, ListClustersCommand } from "@aws-sdk/client-ecs";
import { expect, onTestFinished, test, vi } from "vitest";
import { awsClientConfig, isolateProcessEnv } from "../../src/gateway/aws.ts";
import { PROVIDERS } from "../support/model-server/index.ts";
import { callerWith, modelServer, open, plainServer, setUp, writeAtHome } from "./models-fixture.ts";

const EXPIRED = { status: 403, message: "The security token included in the request is expired" };
const inAnHour = () => new Date(Date.now() + 3600_000);
const keys = (profile, id) => `[${profile}]\naws_access_key_id = ${id}\naws_secret_access_key = secret\n`;

/** Bedrock with no credentials but those that `arrange(key)` gives as `[variables, files]`. */
async function bedrockWith(arrange) {
  const server = await modelServer();
  const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION, ...base } = server.env("bedrock");
  const [env, files] = await arrange(server.key);
  const signers = () =>
    server.requests.map(({ headers }) => /-(\w+)\/\d+\/([\w-]+)/.exec(headers.authorization).slice(1).join(" in "));
  return { server, signers, caller: callerWith({ ...base, ...env }, files) };
}

test("an agent's profile and region win over the caller's keys, and those over AWS_PROFILE", async () => {
  const { caller, signers } = await bedrockWith((key) => [
    { AWS_ACCESS_KEY_ID: `${key}-env`, AWS_SECRET_ACCESS_KEY: "s", AWS_PROFILE: "work", AWS_CONFIG_FILE: "my.ini" },
    { ".aws/credentials": keys("work", `${key}-work`), "my.ini": "[profile work]\nregion = eu-west-1" },
  ]);
  await (await open(caller)).call();
  await (await open(caller, { aws_profile: "work", aws_region: "ap-south-1" })).call();
  expect(signers()).toEqual(["env in eu-west-1", "work in ap-south-1"]);
  await expect(open(caller, { aws_profile: "wrok" })).rejects.toThrow('profile "wrok" is in neither');
  await expect(open(caller, { aws_region: "example.com/" })).rejects.toThrow("not an AWS region");
});

test("keys are read as the AWS CLI reads them", async () => {
  const { caller, signers } = await bedrockWith((key) => [
    {},
    {
      ".aws/credentials": `\uFEFF; mine\r\n[default]\r\nAWS_ACCESS_KEY_ID=${key}-pasted\r\nAWS_SECRET_ACCESS_KEY=s=\r\n`,
    },
  ]);
  await (await open(caller)).call();
  expect(signers()).toEqual(["pasted in us-west-2"]);
});

test("a session token that AWS quotes back is not shown", async () => {
  const { server, call } = await setUp("bedrock");
  const message = "The Canonical String should have been 'POST\nx-amz-security-token:FwoGZXIvYXdz\n'";
  server.respond(() => ({ status: 403, message }));
  await expect(call()).rejects.toThrow("x-amz-security-token:[redacted] ");
});

test("a Bedrock API key needs no other credentials", async () => {
  const { caller, server } = await bedrockWith((key) => [{ AWS_BEARER_TOKEN_BEDROCK: key }]);
  await (await open(caller)).call();
  expect(server.requests[0].headers.authorization).toBe(`Bearer ${server.key}`);
});

test("credentials are fetched again when they expire, and not before", async () => {
  let issued = 0;
  const { caller, signers } = await bedrockWith(async (key) => {
    const url = await plainServer(() => [
      200,
      { AccessKeyId: `${key}-${++issued}`, SecretAccessKey: "s", Token: "t", Expiration: inAnHour() },
    ]);
    return [{ AWS_CONTAINER_CREDENTIALS_FULL_URI: url }];
  });
  const { call } = await open(caller);
  await call();
  await call();
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3700_000 });
  onTestFinished(() => void vi.useRealTimers());
  await call();
  expect(signers()).toEqual(["1 in us-west-2", "1 in us-west-2", "2 in us-west-2"]);
});

test("keys that expired unannounced are read again from their file", async () => {
  const { caller, server, signers } = await bedrockWith((key) => [
    {},
    { ".aws/credentials": keys("default", `${key}-old`) },
  ]);
  const { call } = await open(caller);
  await call();
  writeAtHome(caller, ".aws/credentials", keys("default", `${server.key}-new`));
  server.respond(({ headers }) => (headers.authorization.includes("-old") ? EXPIRED : undefined));
  await call();
  expect(signers().at(-1)).toBe("new in us-west-2");
});

test("expired keys in variables are not retried", async () => {
  const { server, call } = await setUp("bedrock");
  server.respond(() => EXPIRED);
  await expect(call()).rejects.toThrow(/expired. Check that the credentials are current/);
  expect(server.requests).toHaveLength(1);
});

test("an expired SSO login says how to log in, and a new one is picked up", async () => {
  const { caller, signers } = await bedrockWith(async (key) => {
    const credentials = { accessKeyId: `${key}-sso`, secretAccessKey: "s", sessionToken: "t", expiration: +inAnHour() };
    const portal = await plainServer(({ url }) => [
      url.includes("role_name=Dev") ? 200 : 400,
      { roleCredentials: credentials },
    ]);
    const config = `[profile work]\nsso_session = corp\nsso_account_id = 123456789012\nsso_role_name = Dev
[sso-session corp]\nsso_region = us-east-1\nsso_start_url = ${portal}/start`;
    return [{ AWS_PROFILE: "work", AWS_ENDPOINT_URL: portal }, { ".aws/config": config }];
  });
  const cache = `.aws/sso/cache/${createHash("sha1").update("corp").digest("hex")}.json`;
  const logIn = (expiresAt) => writeAtHome(caller, cache, JSON.stringify({ accessToken: "token", expiresAt }));
  const { call } = await open(caller);
  const onRetry = vi.fn();
  logIn(new Date(0));
  await expect(call(undefined, { onRetry })).rejects.toThrow("aws sso login --profile work");
  expect(onRetry).not.toHaveBeenCalled();
  logIn(inAnHour());
  await call();
  expect(signers()).toEqual(["sso in us-west-2"]);
});

test("a credential helper runs with the caller's variables", async () => {
  const helper = `printf '{"Version":1,"AccessKeyId":"%s","SecretAccessKey":"s"}' "$WHO"`;
  const { caller, signers } = await bedrockWith((key) => [
    { WHO: `${key}-helped` },
    { ".aws/config": `[default]\ncredential_process = ${helper}` },
  ]);
  await (await open(caller)).call();
  expect(signers()).toEqual(["helped in us-west-2"]);
});

test("a helper that fails is reported, and no other identity takes its place", async () => {
  const other = vi.fn(() => [500, ""]);
  const { caller } = await bedrockWith(async () => [
    { AWS_CONTAINER_CREDENTIALS_FULL_URI: await plainServer(other) },
    { ".aws/config": "[default]\ncredential_process = echo the vault is $((1 + 1)) times locked >&2 && false" },
  ]);
  await expect((await open(caller)).call()).rejects.toThrow("the vault is 2 times locked");
  expect(other).not.toHaveBeenCalled();
});

test("a role is assumed with the caller's keys", async () => {
  const { caller, signers } = await bedrockWith(async (key) => {
    const sts = await plainServer(({ headers }) => [
      headers.authorization.includes("Credential=source/") ? 200 : 403,
      `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>${key}-role</AccessKeyId>
        <SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>
        <Expiration>${inAnHour().toISOString()}</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
    ]);
    return [
      { AWS_ACCESS_KEY_ID: "source", AWS_SECRET_ACCESS_KEY: "s", AWS_ENDPOINT_URL: sts },
      { ".aws/config": "[profile ci]\nrole_arn = arn:aws:iam::123456789012:role/ci\ncredential_source = Environment" },
    ];
  });
  await (await open(caller, { aws_profile: "ci" })).call();
  expect(signers()).toEqual(["role in us-west-2"]);
});

test("another service's client takes its endpoint from the profile, and does not retry", async () => {
  const answer = vi.fn(() => [500, { __type: "ServerException", message: "down" }]);
  const config = `[default]\nservices = local\n[services local]\necs =\n  endpoint_url = ${await plainServer(answer)}`;
  const caller = callerWith({ AWS_ACCESS_KEY_ID: "a", AWS_SECRET_ACCESS_KEY: "s" }, { ".aws/config": config });
  const options = awsClientConfig(caller, { service: "ECS" });
  expect(options.endpoint).toMatch(/^http:\/\/127/);
  await expect(new ECSClient(options).send(new ListClustersCommand())).rejects.toThrow("down");
  expect(answer).toHaveBeenCalledOnce();
});

test.each(PROVIDERS)("nothing in the host's own variables reaches a caller's request to %s", async (provider) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const names = [
    "ANTHROPIC_AUTH_TOKEN",
    "OPENAI_ORG_ID",
    "GEMINI_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SDK_UA_APP_ID",
  ];
  for (const name of names) vi.stubEnv(name, "leaked");
  for (const name of ["ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"]) vi.stubEnv(name, "x-team: leaked");
  isolateProcessEnv();
  const { server, call } = await setUp(provider);
  await call();
  expect(JSON.stringify(server.requests[0].headers)).not.toContain("leaked");
});
