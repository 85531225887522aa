import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useRef } from "react";
import type { ClientEvent } from "../../../src/host/client.ts";
import type { OutputOf } from "../../../src/host/operations/index.ts";
import { textOf } from "../../../src/protocol/blocks.ts";
import { call, queries } from "./api.ts";
import { loadLive, onEvent } from "./live.ts";

export type Agent = OutputOf<"get_inbox">["items"][number];

const KEY = ["agents"];
const PREVIEW_CHARACTERS = 200;

/** Every agent, most recently active first. */
export function useAgents(): UseQueryResult<Agent[]> {
  return useQuery({ queryKey: KEY, queryFn: () => loadLive(loadAll, apply), structuralSharing: false });
}

export function reloadAgents(): Promise<void> {
  return queries.invalidateQueries({ queryKey: KEY });
}

export function hasFailed({ status }: Agent): boolean {
  return status === "error" || status === "capped";
}

/** Reads something again when `signal` changes, though at most once in `ms`, however busy the agent is. */
export function useRefetchOn(signal: unknown, ms: number, refetch: () => unknown): void {
  const seen = useRef(signal);
  const timer = useRef<number>(undefined);
  const fire = useEffectEvent(refetch);
  useEffect(() => {
    if (seen.current === signal) return;
    seen.current = signal;
    timer.current ??= window.setTimeout(() => {
      timer.current = undefined;
      fire();
    }, ms);
  }, [signal, ms]);
  useEffect(() => () => clearTimeout(timer.current), []);
}

onEvent((event) => {
  const before = queries.getQueryData<Agent[]>(KEY);
  const after = before && apply(before, event);
  if (after !== before) queries.setQueryData(KEY, after);
});

async function loadAll(offset = 0): Promise<Agent[]> {
  const { items, next_offset } = await call("get_inbox", { limit: 10_000, offset });
  return next_offset ? items.concat(await loadAll(next_offset)) : items;
}

function apply(agents: Agent[], event: ClientEvent): Agent[] {
  if (!("agent_id" in event)) return agents;
  const isIt = ({ agent_id }: Agent): boolean => agent_id === event.agent_id;
  const others = (): Agent[] => agents.filter((agent) => !isIt(agent));
  if (event.type === "deleted") return others();
  if (event.type === "agent") {
    const agent = { ...event.agent, last_response_preview: agents.find(isIt)?.last_response_preview ?? null };
    const rest = others();
    const place = rest.findLastIndex(({ last_activity }) => last_activity > agent.last_activity) + 1;
    return rest.toSpliced(place, 0, agent);
  }
  if (event.type === "entry" && ["reply", "notice"].includes(event.entry.kind)) {
    const last_response_preview = textOf(event.entry.content).slice(0, PREVIEW_CHARACTERS);
    return agents.map((agent) => (isIt(agent) ? { ...agent, last_response_preview } : agent));
  }
  return agents;
}
