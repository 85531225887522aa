// The incident reader as a library.
export { awsProvider } from "./aws/provider.ts";
export type { Provider, ReadContext, Reading } from "./provider.ts";
export { type Recorder, recorder, recordingProvider } from "./recordings.ts";
export { renderReport } from "./report/page.ts";
export { type RunOptions, run } from "./run.ts";
export type { Action, Attempt, Finding, IncidentRequest, IncidentResult, ReadOperation, Receipt } from "./schema.ts";
