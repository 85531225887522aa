import { createHash } from "node:crypto";
import { UserError } from "../lib/errors.ts";
import type { Caller } from "../settings/caller.ts";

/** Goes on only if a person said yes to this very question. `otherwise` is for a client that cannot ask one. */
export function requireApproval(caller: Caller, question: string, otherwise: string): void {
  const id = createHash("sha256").update(question).digest("hex").slice(0, 32);
  if (caller.approved.includes(id)) return;
  const message = `This needs the user's approval: ${question} ${otherwise}, or have the user run it with \`csa\` and --yes.`;
  throw new UserError("approval_required", message, { approvals: [{ id, question }] });
}
