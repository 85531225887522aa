// Where things are on this machine. Front ends load this on every start, so it stays free of libraries.
import { homedir } from "node:os";
import { join, resolve } from "node:path";

export type Env = Readonly<Record<string, string | undefined>>;

const APP = "containerized-strands-agents";

export function homeOf(env: Env): string {
  return env.HOME || env.USERPROFILE || homedir();
}

/** Resolves a path as its author meant it: `~` is their home, and the rest is relative to `base`. */
export function resolvePath(path: string, base: string, env: Env): string {
  return resolve(base, /^~($|[/\\])/.test(path) ? join(homeOf(env), path.slice(1)) : path);
}

export function settingsFile(env: Env): string {
  const folder = process.platform === "win32" ? env.APPDATA : env.XDG_CONFIG_HOME;
  return join(folder || join(homeOf(env), ".config"), APP, "settings.yaml");
}

export function defaultDataDir(env: Env): string {
  const home = homeOf(env);
  if (process.platform === "darwin") return join(home, "Library", "Application Support", APP);
  if (process.platform === "win32") return join(env.LOCALAPPDATA || join(home, "AppData", "Local"), APP);
  return join(env.XDG_DATA_HOME || join(home, ".local", "share"), APP);
}
