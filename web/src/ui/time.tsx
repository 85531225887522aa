import type { ReactNode } from "react";
import { store, useStore } from "../data/store.ts";
import { clockTime, timeSince } from "./format.ts";

const now = store(Date.now());
setInterval(() => now.set(Date.now()), 20_000);

export function ClockTime({ at }: { at: string }): ReactNode {
  return <time dateTime={at}>{clockTime(at, useStore(now))}</time>;
}

export function Ago({ at }: { at: string }): ReactNode {
  const then = useStore(now);
  return (
    <time dateTime={at} title={clockTime(at, then)}>
      {timeSince(at, then)}
    </time>
  );
}
