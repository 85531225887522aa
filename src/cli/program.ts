import { Command } from "commander";
import { PACKAGE } from "../lib/package.ts";
import { agentCommands } from "./commands/agents.ts";
import { containerCommands } from "./commands/containers.ts";
import { hostCommands } from "./commands/host.ts";
import { incidentCommands } from "./commands/incident.ts";
import { portabilityCommands } from "./commands/portability.ts";
import { sendCommand } from "./commands/send.ts";
import { uiCommand } from "./commands/ui.ts";

/** Every start builds all of this, so a command's file imports heavy code only inside its action. */
export function program(): Command {
  const csa = new Command("csa")
    .description("Hand work to background AI agents, each in its own container.")
    .version(PACKAGE.version)
    // Or else the `--version` in `containers exec dev python --version` would be taken for ours.
    .enablePositionalOptions()
    .showHelpAfterError("(Add --help for usage.)");
  for (const add of [
    sendCommand,
    agentCommands,
    portabilityCommands,
    containerCommands,
    incidentCommands,
    uiCommand,
    hostCommands,
  ]) {
    add(csa);
  }
  return csa;
}
