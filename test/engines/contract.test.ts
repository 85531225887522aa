import { scratchEngine } from "./dev-engine.ts";
import { engineContract } from "./engine-contract.ts";

engineContract("Docker", () => scratchEngine("docker"));
engineContract("Podman", () => scratchEngine("podman"));
