import { Client } from "../host/client.ts";
import type { InputOf, OperationName, OutputOf } from "../host/operations/index.ts";
import { UserError } from "../lib/errors.ts";
import { canConfirm, confirm, note } from "./terminal.ts";

/** It connects on the first call. */
export const client = new Client();

/** Calls an operation with its progress on stderr, and asks at the terminal for whatever needs approval. */
export async function call<Name extends OperationName>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>> {
  const approved: string[] = [];
  for (;;) {
    try {
      return await client.call(name, input, { approved, onProgress: note });
    } catch (error) {
      if (!(error instanceof UserError) || error.approvals.length === 0 || !canConfirm()) throw error;
      for (const { id, question } of error.approvals) {
        if (!(await confirm(question))) throw new UserError("invalid", "Not approved, so nothing was done.");
        approved.push(id);
      }
    }
  }
}
