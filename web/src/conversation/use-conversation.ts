import { type UseMutationResult, type UseQueryResult, useMutation, useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { type Agent, useRefetchOn } from "../data/agents.ts";
import { call, queries } from "../data/api.ts";
import { loadLive, onEvent } from "../data/live.ts";
import { pageVisible, useStore } from "../data/store.ts";
import { applyEvent, type Conversation, joined } from "./state.ts";

const PAGE = 40;
/** After a longer break than this, the view starts again from the newest page. */
const MAX_CATCH_UP = 500;
const SETTLE_MS = 100;

const keyOf = (agentId: string): string[] => ["conversation", agentId];
const known = (agentId: string): Conversation | undefined => queries.getQueryData(keyOf(agentId));

export function useConversation({ agent_id, last_activity }: Agent): {
  query: UseQueryResult<Conversation>;
  older: UseMutationResult<void, Error, void>;
} {
  // Reading marks the agent read, so a hidden tab only listens.
  const visible = useStore(pageVisible);
  const query = useQuery({
    queryKey: keyOf(agent_id),
    queryFn: () => loadLive(() => catchUp(agent_id), applyEvent),
    enabled: visible,
    structuralSharing: false,
    gcTime: 0,
  });
  useEffect(() => onEvent((event) => change(agent_id, (before) => applyEvent(before, event))), [agent_id]);
  // Entries come as events. This marks them read, and learns of queued messages.
  useRefetchOn(query.isSuccess && last_activity, SETTLE_MS, () => visible && query.refetch());
  return { query, older: useMutation({ mutationFn: () => loadOlder(agent_id) }) };
}

async function catchUp(agentId: string): Promise<Conversation> {
  const about = { agent_id: agentId, include_tool_messages: true };
  const last = known(agentId)?.entries.at(-1)?.seq;
  // The last known entry is read again, because only what is read counts as read.
  const rest = last && (await call("get_messages", { ...about, after: last - 1, count: MAX_CATCH_UP }));
  const before = known(agentId);
  if (before && rest && !rest.has_more) {
    return { ...before, entries: joined(before.entries, rest.messages), queued: rest.queued, draft: rest.draft ?? "" };
  }
  const { messages, has_more, queued, draft = "" } = await call("get_messages", { ...about, count: PAGE });
  return { agentId, entries: messages, hasOlder: has_more, queued, draft };
}

async function loadOlder(agentId: string): Promise<void> {
  const before = known(agentId)?.entries[0]?.seq;
  const page = await call("get_messages", { agent_id: agentId, include_tool_messages: true, before, count: PAGE });
  change(agentId, (now) =>
    now.entries[0]?.seq === before
      ? { ...now, entries: joined(now.entries, page.messages), hasOlder: page.has_more }
      : now,
  );
}

function change(agentId: string, update: (before: Conversation) => Conversation): void {
  const before = known(agentId);
  const after = before && update(before);
  if (after !== before) queries.setQueryData(keyOf(agentId), after);
}
