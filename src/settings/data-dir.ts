import { existsSync } from "node:fs";
import { defaultDataDir, type Env, resolvePath, settingsFile } from "./locations.ts";

/** The one setting that a front end needs for itself. It loads the settings' libraries only if there is a file. */
export async function findDataDir(cwd: string, env: Env): Promise<string> {
  const named = env.CONTAINERIZED_STRANDS_DATA_DIR?.trim();
  if (named) return resolvePath(named, cwd, env);
  if (!existsSync(settingsFile(env))) return defaultDataDir(env);
  const { loadCaller } = await import("./load.ts");
  return loadCaller(cwd, env).settings.data_dir ?? defaultDataDir(env);
}
