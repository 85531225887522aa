import type { DatabaseSync } from "node:sqlite";

const SQLITE_BUSY = 5;

export function openDatabase(path: string, options: { readOnly?: boolean } = {}): DatabaseSync {
  // Loaded here and not by `import`, so that the binaries can silence Node 22's warning about it first.
  return new (process.getBuiltinModule("node:sqlite").DatabaseSync)(path, options);
}

/** SQLite's primary result code, if that is where the error came from. */
export function sqliteCode(error: unknown): number | undefined {
  const { errcode } = error as { errcode?: number };
  return errcode === undefined ? undefined : errcode & 0xff;
}

export interface Lock {
  release(): void;
}

/**
 * Takes a lock that the kernel frees when its process dies, or returns nothing if another holds it. Never open the
 * file any other way in the holder's process: closing any descriptor of it drops the lock.
 */
export function tryLock(path: string, waitMs = 0): Lock | undefined {
  const database = openDatabase(path);
  try {
    database.exec(`PRAGMA busy_timeout = ${waitMs}; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE`);
    return { release: () => database.close() };
  } catch (error) {
    database.close();
    if (sqliteCode(error) === SQLITE_BUSY) return undefined;
    throw error;
  }
}
