// The journal's file. A statement that has returned survives any kill, and after `sync` a power cut too.
import { closeSync, fdatasync, openSync } from "node:fs";
import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import { promisify } from "node:util";
import { messageOf, UserError } from "../../lib/errors.ts";
import { openDatabase, sqliteCode } from "../../lib/sqlite.ts";

/** Each step takes the file one format version further. A released step never changes. */
const MIGRATIONS = [
  `CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE inbox (
     position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, created_at TEXT NOT NULL,
     state TEXT NOT NULL DEFAULT 'queued', attempts INTEGER NOT NULL DEFAULT 0,
     tokens INTEGER NOT NULL DEFAULT 0, cost_usd REAL NOT NULL DEFAULT 0, minutes REAL NOT NULL DEFAULT 0);
   CREATE TABLE inbox_texts (position INTEGER PRIMARY KEY, text TEXT NOT NULL);
   CREATE INDEX pending ON inbox (position) WHERE state IN ('queued', 'running');
   CREATE TABLE entries (
     seq INTEGER PRIMARY KEY, message_id TEXT NOT NULL, kind TEXT NOT NULL, spoken INTEGER NOT NULL,
     created_at TEXT NOT NULL, content TEXT NOT NULL);
   CREATE INDEX spoken ON entries (seq) WHERE spoken;
   CREATE INDEX by_message ON entries (message_id, seq);
   CREATE TABLE summaries (through INTEGER PRIMARY KEY, text TEXT NOT NULL);
   CREATE TABLE usage (
     created_at TEXT NOT NULL, message_id TEXT NOT NULL, model TEXT NOT NULL, input_tokens INTEGER NOT NULL,
     output_tokens INTEGER NOT NULL, cache_read_tokens INTEGER NOT NULL, cache_write_tokens INTEGER NOT NULL,
     cost_usd REAL);
   CREATE TABLE visits (
     host TEXT, port INTEGER, allowed INTEGER, reason TEXT, count INTEGER NOT NULL, last_at TEXT NOT NULL,
     PRIMARY KEY (host, port, allowed)) WITHOUT ROWID;`,
];

const SQLITE_IOERR = 10;
const SQLITE_FULL = 13;

export class JournalDatabase {
  private readonly statements = new Map<string, StatementSync>();
  private database: DatabaseSync;
  private inTransaction = false;

  constructor(private readonly path: string) {
    try {
      this.database = this.open("NORMAL");
    } catch (error) {
      if (sqliteCode((error as Error).cause) !== SQLITE_IOERR) throw error;
      // A full disk has no room for the index that lets other processes read. Do without it.
      this.database = this.open("EXCLUSIVE");
    }
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.prepared(sql).all(...values) as Row[];
  }

  get<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined {
    return this.prepared(sql).get(...values) as Row | undefined;
  }

  /** Returns the id of the row that it inserted. */
  run(sql: string, ...values: SQLInputValue[]): number {
    try {
      return Number(this.prepared(sql).run(...values).lastInsertRowid);
    } catch (error) {
      throw this.explain(error, "write to");
    }
  }

  /** All of `work` is stored, or none. An inner transaction is part of the outer. */
  transaction<Result>(work: () => Result): Result {
    if (this.inTransaction) return work();
    this.run("BEGIN IMMEDIATE");
    this.inTransaction = true;
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } catch (error) {
      try {
        this.database.exec("ROLLBACK");
      } catch {
        // After a full disk, SQLite has rolled back by itself.
      }
      throw error;
    } finally {
      this.inTransaction = false;
    }
  }

  /** In a file from elsewhere, a trigger or a changed table could undo whatever is written. */
  checkFormat(): void {
    const schema = "SELECT sql FROM sqlite_schema ORDER BY name";
    const model = openDatabase(":memory:");
    model.exec(MIGRATIONS.join("\n"));
    const expected = JSON.stringify(model.prepare(schema).all());
    model.close();
    const intact = this.get<{ integrity_check: string }>("PRAGMA integrity_check(facts)")?.integrity_check === "ok";
    if (intact && JSON.stringify(this.all(schema)) === expected) return;
    throw new UserError("invalid", `Cannot use the journal ${this.path}: its tables were changed or damaged.`);
  }

  /** SQLite could do this in each commit, but every agent of the host would then wait for the disk. */
  async sync(): Promise<void> {
    // SQLite's locks are on its other files, so closing this one drops none.
    const log = openSync(`${this.path}-wal`, "r+");
    try {
      await promisify(fdatasync)(log);
    } catch (error) {
      throw this.explain(error, "write to");
    } finally {
      closeSync(log);
    }
  }

  close(): void {
    this.database.close();
  }

  private open(locking: "NORMAL" | "EXCLUSIVE"): DatabaseSync {
    let database: DatabaseSync | undefined;
    try {
      database = openDatabase(this.path);
      database.exec(`PRAGMA locking_mode = ${locking}; PRAGMA busy_timeout = 1000; PRAGMA trusted_schema = OFF`);
      const { user_version: version } = database.prepare("PRAGMA user_version").get() as { user_version: number };
      if (version > MIGRATIONS.length) throw new Error(`a newer release wrote it (format ${version}), so upgrade`);
      database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256");
      if (version < MIGRATIONS.length) {
        const steps = MIGRATIONS.slice(version).join("\n");
        database.exec(`BEGIN IMMEDIATE; ${steps} PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
      }
      return database;
    } catch (error) {
      database?.close();
      throw this.explain(error, "open");
    }
  }

  private prepared(sql: string): StatementSync {
    const statement = this.statements.get(sql) ?? this.database.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }

  private explain(cause: unknown, verb: string): UserError {
    const reason = sqliteCode(cause) === SQLITE_FULL ? "the disk is full" : messageOf(cause);
    return new UserError("internal", `Cannot ${verb} the journal ${this.path}: ${reason}.`, { cause });
  }
}
