import { html } from "hono/html";
import type { IncidentResult, ReadOperation } from "../schema.ts";
import { cpuSchema, eventsSchema, isoTime } from "../values.ts";
import { cpuChart, type Mark } from "./chart.ts";

interface Entry extends Mark {
  receipt: number;
}

const KINDS = { service: "Service", log: "Log" };

/** All that was read of one service: its CPU chart, its timeline, and each value as it came. */
export function serviceSection(service: string, { results, receipts }: IncidentResult) {
  // Only the last receipt can lack a result, so their positions match.
  const reads = results
    .map(({ action, value }, index) => ({ ...action, value, receipt: index + 1 }))
    .filter(({ resource, receipt }) => resource === service && !receipts[receipt - 1]?.cached);
  if (reads.length === 0) return undefined;
  const find = (operation: ReadOperation) => reads.find((read) => read.operation === operation);

  const entriesOf = (operation: ReadOperation, kind: Mark["kind"]): Entry[] => {
    const read = find(operation);
    if (!read) return [];
    const events = eventsSchema.safeParse(read.value).data?.events ?? [];
    return events.map(({ time, message }) => ({ at: Date.parse(time), message, kind, receipt: read.receipt }));
  };
  const entries = [...entriesOf("inventory.list", "service"), ...entriesOf("logs.read", "log")].sort(
    (a, b) => a.at - b.at,
  );
  const cpu = cpuSchema.safeParse(find("metrics.read")?.value).data;
  const cuts = reads.flatMap(({ operation, receipt }) =>
    receipts[receipt - 1]?.cut.map((note) => html`<p class="notice">${operation}: ${note}</p>`),
  );

  return html`<section>
    <h2>${service}</h2>
    ${tiles({ ...Object(find("inventory.list")?.value), peak: cpu && `${cpu.peak.percent}%` })}
    ${cpu && html`<h3>Average CPU use</h3><figure tabindex="0">${cpuChart(cpu, entries)}</figure>`}
    ${entries.length > 0 && html`<h3>Timeline</h3>${timeline(entries)}`}
    ${cuts}
    ${reads.map(
      ({ operation, value, receipt }) => html`<details ${!cpu && entries.length === 0 && "open"}>
        <summary>Value of ${operation}, receipt ${receipt}</summary>
        <pre>${JSON.stringify(value, null, 2)}</pre>
      </details>`,
    )}
  </section>`;
}

const TILES = { status: "Status", desired: "Desired tasks", running: "Running", pending: "Pending", peak: "Peak CPU" };

function tiles(facts: Record<string, unknown>) {
  const known = Object.entries(TILES).filter(([key]) => ["string", "number"].includes(typeof facts[key]));
  if (known.length === 0) return undefined;
  return html`<dl>${known.map(([key, label]) => html`<div><dt>${label}</dt><dd>${facts[key]}</dd></div>`)}</dl>`;
}

function timeline(entries: Entry[]) {
  const days = Map.groupBy(entries, ({ at }) => isoTime(at).slice(0, 10));
  const item = ({ at, kind, message, receipt }: Entry) => html`<li class="${kind}">
    <time datetime="${isoTime(at)}">${isoTime(at).slice(11, 19)}</time>
    <span class="kind">${KINDS[kind]}</span>
    <span class="message">${message}</span>
    <a class="cite" href="#receipt-${receipt}">${receipt}</a>
  </li>`;
  return [...days].map(([day, items]) => html`<h4>${day}</h4><ol class="timeline">${items.map(item)}</ol>`);
}
