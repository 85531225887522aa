import { html } from "hono/html";
import { type Cpu, isoTime } from "../values.ts";

/** An event to show under the curve. */
export interface Mark {
  at: number;
  kind: "service" | "log";
  message: string;
}

const PLOT = { left: 60, right: 880, top: 12, bottom: 172 };
const LANES = { service: { y: 212, label: "Service" }, log: { y: 232, label: "Logs" } };
const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const TICK_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720];

export function cpuChart({ start, period_seconds, average_cpu_percent: averages, peak }: Cpu, marks: Mark[]) {
  const period = period_seconds * 1000;
  const from = Date.parse(start);
  const span = Math.max(averages.length, 1) * period;
  // A task may use more CPU than it reserved, so the scale can pass 100.
  const ceiling = Math.ceil(Math.max(peak.percent, 100) / 100) * 100;
  const x = (at: number) => (PLOT.left + ((at - from) / span) * (PLOT.right - PLOT.left)).toFixed(1);
  const y = (percent: number) => (PLOT.bottom - (percent / ceiling) * (PLOT.bottom - PLOT.top)).toFixed(1);

  // A gap in the data lifts the pen. `h0` makes a lone datapoint a dot.
  const curve = averages.map((percent, index) => {
    if (percent === null) return "";
    const point = `${x(from + index * period)},${y(percent)}`;
    return typeof averages[index - 1] === "number" ? `L${point}` : `M${point}h0`;
  });
  const levels = [0, 0.25, 0.5, 0.75, 1].map((share) => share * ceiling);
  const shown = marks.filter(({ at }) => at >= from && at <= from + span);
  const lanes = Object.values(shown.length > 0 ? LANES : {});
  const rule = (at: number | string, label: string) =>
    html`<path class="grid" d="M${PLOT.left},${at}H${PLOT.right}"/>
      <text x="${PLOT.left - 8}" y="${at}" dy="4" text-anchor="end">${label}</text>`;

  return html`<svg viewBox="0 0 910 ${lanes.length > 0 ? 244 : 200}" role="img"
    aria-label="Average CPU use, with a peak of ${peak.percent}% at ${peak.time}">
    ${levels.map((level) => rule(y(level), `${level}%`))}
    ${lanes.map((lane) => rule(lane.y, lane.label))}
    ${ticks(from, span).map(({ at, label }) => html`<text x="${x(at)}" y="191" text-anchor="middle">${label}</text>`)}
    <path class="curve" d="${curve.join("")}"/>
    <circle class="peak" cx="${x(Date.parse(peak.time))}" cy="${y(peak.percent)}" r="4">
      <title>Peak: ${peak.percent}% at ${peak.time}</title>
    </circle>
    ${shown.map(
      ({ at, kind, message }) =>
        html`<circle class="${kind}" cx="${x(at)}" cy="${LANES[kind].y}" r="4"><title>${message}</title></circle>`,
    )}
  </svg>`;
}

/** At most nine round times. */
function ticks(from: number, span: number): { at: number; label: string }[] {
  const minutes = TICK_MINUTES.find((size) => span / (size * MINUTE) <= 8);
  const step = minutes ? minutes * MINUTE : Math.ceil(span / 8 / DAY) * DAY;
  const result = [];
  for (let at = Math.ceil(from / step) * step; at <= from + span; at += step) {
    result.push({ at, label: at % DAY === 0 ? isoTime(at).slice(0, 10) : isoTime(at).slice(11, 16) });
  }
  return result;
}
