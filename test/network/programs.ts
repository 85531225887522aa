// Programs that the tests need and a fresh machine may lack.
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

export function needProgram(name, debianPackage = name) {
  if (spawnSync("sh", ["-c", 'command -v "$0"', name]).status === 0) return;
  if (process.getuid() !== 0 || spawnSync("apt-get", ["--version"]).error)
    throw new Error(`Install ${name} to run this test.`);
  const install =
    'apt-get update -qq && apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=100 "$0"';
  execFileSync("sh", ["-c", install, debianPackage], { stdio: "pipe" });
}

/** A self-signed certificate for names such as `DNS:example.test,IP:127.0.0.1`. */
export function createCertificate(folder, name) {
  needProgram("openssl");
  const [key, file] = [join(folder, "key.pem"), join(folder, "certificate.pem")];
  const kind = [
    "-newkey",
    "ec",
    "-pkeyopt",
    "ec_paramgen_curve:prime256v1",
    "-nodes",
    "-days",
    "2",
    "-subj",
    "/CN=test",
  ];
  execFileSync(
    "openssl",
    ["req", "-x509", ...kind, "-addext", `subjectAltName=${name}`, "-keyout", key, "-out", file],
    { stdio: "pipe" },
  );
  return { file, key: readFileSync(key), cert: readFileSync(file) };
}
