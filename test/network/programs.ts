import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { packageFile } from "../../src/lib/package.ts";

/** The path of a program that a fresh machine may lack. */
export function needProgram(name, debianPackage = name) {
  return execFileSync(packageFile("scripts/dev-program"), [name, debianPackage], { encoding: "utf8" }).trim();
}

/** A self-signed certificate for names such as `DNS:example.test,IP:127.0.0.1`. */
export function createCertificate(folder, names) {
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test -keyout key.pem " +
    `-out certificate.pem -addext basicConstraints=CA:FALSE -addext subjectAltName=${names}`;
  execFileSync(needProgram("openssl"), request.split(" "), { cwd: folder, stdio: "pipe" });
  const file = join(folder, "certificate.pem");
  return { file, key: readFileSync(join(folder, "key.pem")), cert: readFileSync(file) };
}
