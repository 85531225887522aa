import type { UseQueryResult } from "@tanstack/react-query";
import type { OutputOf } from "../../../src/host/operations/index.ts";
import { type Agent, useRefetchOn } from "../data/agents.ts";
import { useOperation } from "../data/api.ts";

export type Details = OutputOf<"get_agent">;

export function useDetails({ agent_id, last_activity, processing }: Agent): UseQueryResult<Details> {
  const query = useOperation("get_agent", { agent_id });
  useRefetchOn(`${last_activity} ${processing}`, 1000, query.refetch);
  return query;
}
