// Five reads from moto: `csa incident` against the same calls through Debian's `aws` command.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { packageFile } from "../src/lib/package.ts";
import {
  ALL_READS,
  action,
  programFrom,
  REGION,
  serviceSettings,
  startMoto,
  WINDOW,
} from "../test/incident/fixtures.ts";
import { medianTime } from "./support/measure.ts";

const SCOPE = ["billing", "search"];
const PLAN = [...ALL_READS, action("inventory.list", "search"), action("logs.read", "search")];

const { start, end } = WINDOW;
const AWS_COMMANDS = {
  "inventory.list": (name) => `ecs describe-services --cluster prod --services ${name}`,
  "metrics.read": (name) =>
    `cloudwatch get-metric-statistics --namespace AWS/ECS --metric-name CPUUtilization --statistics Average --period 60
      --dimensions Name=ClusterName,Value=prod Name=ServiceName,Value=${name} --start-time ${start} --end-time ${end}`,
  "logs.read": (name) =>
    `logs filter-log-events --log-group-name /ecs/${name} --max-items 20
      --start-time ${Date.parse(start)} --end-time ${Date.parse(end)}`,
};

export default async function incident({ report }) {
  const awsCommand = programFrom("dev-program", "/usr/bin/aws", "awscli");
  const moto = await startMoto(SCOPE);
  try {
    const execute = (program, args) => promisify(execFile)(program, args, { env: moto.env });
    const input = join(moto.env.HOME, "input.json");
    const aws = Object.fromEntries(SCOPE.map((name) => [name, serviceSettings(name)]));
    writeFileSync(input, JSON.stringify({ scope: SCOPE, plan: PLAN, aws }));

    const ours = await medianTime(async () => {
      const { stdout } = await execute(process.execPath, [packageFile("bin/cli.js"), "incident", input, "--mode=aws"]);
      if (JSON.parse(stdout).results.length !== PLAN.length) throw new Error(`Reads are missing: ${stdout}`);
    });
    // This version of the command does not read AWS_ENDPOINT_URL.
    const target = ["--endpoint-url", moto.env.AWS_ENDPOINT_URL, "--region", REGION];
    const theirs = await medianTime(
      async () => {
        for (const { operation, resource } of PLAN) {
          await execute(awsCommand, [...target, ...AWS_COMMANDS[operation](resource).split(/\s+/)]);
        }
      },
      { runs: 5 },
    );
    report("Five reads, `aws` command", theirs, "ms");
    report("Five reads, `csa incident`", ours, "ms", { atMost: theirs / 2 });
  } finally {
    await moto.close();
  }
}
