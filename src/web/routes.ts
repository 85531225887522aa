// The REST routes, as data: the server and the OpenAPI document are both made from this table.
import { type OperationName, operations } from "../host/operations/index.ts";

export interface Route {
  method: "get" | "post" | "delete";
  /** `{name}` stands for that input. A POST takes the other inputs as its JSON body, and the rest as their query. */
  path: string;
  operation: OperationName;
  /** In place of the operation's own. */
  defaults?: Record<string, unknown>;
}

/** These two have no paging in the clients that know them, so they give everything unless asked for less. */
const EVERYTHING = { limit: 10_000 };

export const routes: Route[] = [
  { method: "get", path: "/agents", operation: "list_agents", defaults: EVERYTHING },
  { method: "get", path: "/inbox", operation: "get_inbox", defaults: EVERYTHING },
  { method: "post", path: "/agents/{agent_id}/message", operation: "send_message" },
  {
    method: "get",
    path: "/agents/{agent_id}/messages",
    operation: "get_messages",
    defaults: { count: 10, include_tool_messages: true },
  },
  { method: "delete", path: "/agents/{agent_id}", operation: "stop_agent" },
  ...Array.from(
    operations.keys(),
    (name): Route => ({ method: "post", path: `/api/${name}`, operation: name as OperationName }),
  ),
];

export const PATH_INPUT = /\{(\w+)\}/g;

export function pathInputs({ path }: Route): string[] {
  return Array.from(path.matchAll(PATH_INPUT), ([, name = ""]) => name);
}
