export type { AgentSummary, Entry, MessageState } from "./agents/schemas.ts";
export { type CallOptions, Client, type ClientEvent, type ClientOptions } from "./host/client.ts";
export type { InputOf, OperationName, OutputOf } from "./host/operations/index.ts";
export * from "./incident/index.ts";
export { type Approval, type ErrorCode, UserError } from "./lib/errors.ts";
