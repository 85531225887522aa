import type { Command } from "commander";

export function portabilityCommands(_program: Command): void {}
