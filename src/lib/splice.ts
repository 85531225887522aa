import type { Duplex } from "node:stream";

/** Joins two connections. Either may stop sending and still receive; one that breaks takes the other with it. */
export function splice(left: Duplex, right: Duplex): void {
  for (const [from, to] of [
    [left, right],
    [right, left],
  ] as const) {
    // An error is followed by `close`, and its cause is of no use to the other end.
    from.on("error", () => {}).pipe(to);
    from.once("close", () => {
      if (!from.readableEnded || to.writableFinished) to.destroy();
      else to.once("finish", () => to.destroy());
    });
  }
}
