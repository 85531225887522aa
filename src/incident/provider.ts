import type { ReadOperation, Source } from "./schema.ts";

export interface ReadContext {
  /** Aborts when the attempt times out or the run is cancelled. */
  signal: AbortSignal;
  /** This read's share of `max_chars`. A provider that can shorten its value aims below it. */
  room: number;
  /** Puts the id of a request that the read made into its receipt. */
  onRequest(id: string): void;
}

export interface Reading {
  /** Any JSON value. */
  value: unknown;
  /** A sentence for each thing that the value leaves out. With none, the read is complete. */
  cut?: string[];
}

/** Where values come from. It only ever hears of validated operations on resources in the scope. */
export interface Provider {
  mode: string;
  /** Says where a read would go, without making it. Throwing rejects the plan before its first read. */
  locate?(operation: ReadOperation, resource: string): Source;
  /** One attempt. An error named `TimeoutError` is retried, and no other. */
  read(operation: ReadOperation, resource: string, context: ReadContext): Promise<Reading>;
}

/** Looks up a name that a user chose, which may well be `constructor`. */
export function own<Value>(record: Record<string, Value> | undefined, key: string): Value | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}
