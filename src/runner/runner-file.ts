import { fileURLToPath } from "node:url";

/** A file in the built runner's folder, where every chunk sits at the top. */
export const runnerFile = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
