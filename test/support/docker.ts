import { execFileSync } from "node:child_process";

export function docker(env, ...args) {
  return execFileSync("docker", args, { env, encoding: "utf8", stdio: "pipe" }).trim();
}
