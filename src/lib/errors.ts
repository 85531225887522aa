export type ErrorCode = "invalid" | "not_found" | "conflict" | "approval_required" | "unavailable" | "internal";

/** Something that only a person may allow. `id` names exactly what is asked for. */
export interface Approval {
  id: string;
  question: string;
}

/** A failure written for the user: what failed, on what, and what to do next. */
export class UserError extends Error {
  readonly approvals: Approval[];

  constructor(
    readonly code: ErrorCode,
    message: string,
    options: ErrorOptions & { approvals?: Approval[] } = {},
  ) {
    super(message, options);
    this.approvals = options.approvals ?? [];
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether a system call failed with one of these codes, such as `ENOENT`. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException | undefined)?.code ?? "");
}
