import type { Command } from "commander";

export function containerCommands(_program: Command): void {}
