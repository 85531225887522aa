import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../lib/errors.ts";
import type { Context } from "./context.ts";
import type { Request, Result } from "./schema.ts";
import { type Session, succeeded } from "./shell/session.ts";

const ATTEMPT_SECONDS = 30;

export async function waitHealthy(
  session: Session,
  { container, health_command, interval = 2, retries = 15 }: Request<"wait_healthy">,
  { signal, progress }: Context,
): Promise<Result> {
  for (let attempts = 1; ; attempts++) {
    const outcome = await session.exec(health_command, { seconds: ATTEMPT_SECONDS, signal });
    try {
      succeeded(outcome);
      return { healthy: true, container, attempts, detail: `The check passed on attempt ${attempts}.` };
    } catch (error) {
      const detail = `The check failed ${attempts} of ${retries} times.`;
      if (attempts === retries) return { healthy: false, container, attempts, detail, last_error: messageOf(error) };
      progress(detail);
    }
    await sleep(interval * 1000, undefined, { signal });
  }
}
