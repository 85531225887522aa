export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f5f6f8, #111418);
  --card: light-dark(#fff, #1a1e24);
  --line: light-dark(#e1e4e9, #2e343d);
  --text: light-dark(#1b2027, #e5e8ec);
  --muted: light-dark(#59626e, #9da7b3);
  --blue: light-dark(#1c58c4, #82b1ff);
  --green: light-dark(#14672f, #72d391);
  --amber: light-dark(#7d4e00, #f0bd5e);
  --red: light-dark(#ad2121, #ff9490);
  --violet: light-dark(#7239c4, #c3a2ff);
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "Liberation Mono", monospace;
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 1020px; margin: auto; padding: 40px 16px; overflow-wrap: anywhere; }
section { margin-top: 20px; padding: 24px; background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
h1 { margin: 0; font-size: 28px; letter-spacing: -0.01em; }
h2 { margin: 0 0 14px; font-size: 19px; }
h3 { margin: 22px 0 8px; font-size: 15px; }
h4, th, dt, small, summary, .muted { color: var(--muted); font-size: 13px; font-weight: 400; }
h4 { margin: 8px 0 4px; }
p { margin: 10px 0 0; }
small { display: block; }
code, pre, time, .message, .hash { font: 12.5px/1.65 var(--mono); }
code, pre { padding: 2px 5px; background: var(--page); border-radius: 4px; }
pre { padding: 12px; white-space: pre-wrap; }
details { margin-top: 6px; }
summary { cursor: pointer; }

.summary { display: flex; flex-wrap: wrap; gap: 6px 20px; align-items: center; color: var(--muted); }
.badge, .cite { display: inline-block; border-radius: 99px; font-size: 12.5px; font-weight: 600; white-space: nowrap; }
.badge, .cite, .notice { background: color-mix(in srgb, currentColor 11%, transparent); }
.badge { padding: 2px 10px; }
.cite { min-width: 24px; color: var(--blue); text-align: center; text-decoration: none; }
.completed { color: var(--green); }
.budget_exhausted, .partial, .notice { color: var(--amber); }
.failed { color: var(--red); }
.notice { padding: 8px 12px; border-radius: 6px; font-size: 13.5px; }
.question { padding-left: 12px; border-left: 3px solid var(--blue); font-size: 16px; white-space: pre-wrap; }
.findings { padding-left: 20px; }
.findings li { margin: 6px 0; }

dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(120px, 1fr)); gap: 10px; margin: 0; }
dl div { padding: 10px 14px; background: var(--page); border-radius: 8px; }
dd { margin: 0; font-size: 20px; font-weight: 600; }
figure { margin: 0; overflow-x: auto; }
svg { display: block; width: 100%; min-width: 640px; }
svg text { fill: var(--muted); font-size: 12px; }
.grid { stroke: var(--line); }
.curve { fill: none; stroke: var(--blue); stroke-width: 2; stroke-linecap: round; stroke-linejoin: round; }
.peak { fill: var(--red); }
.service { --kind: var(--violet); }
.log { --kind: var(--muted); }
circle.service, circle.log { fill: var(--kind); opacity: 0.8; }

.timeline { margin: 0 0 14px; padding: 0; list-style: none; }
.timeline li {
  display: grid; grid-template-columns: 66px 56px 1fr 24px; gap: 12px; align-items: baseline;
  padding: 5px 0 5px 10px; border-top: 1px solid var(--line); box-shadow: inset 2px 0 var(--kind);
}
.kind { color: var(--kind); font-size: 12.5px; font-weight: 600; }
.message { white-space: pre-wrap; unicode-bidi: isolate; }

table { width: 100%; border-collapse: collapse; font-size: 14px; }
th, td { padding: 8px 16px 8px 0; text-align: left; vertical-align: top; overflow-wrap: break-word; }
td { border-top: 1px solid var(--line); }
td:nth-child(n + 4) { width: 30%; overflow-wrap: anywhere; }
td:last-child { padding-right: 0; }
tr:target { background: color-mix(in srgb, var(--blue) 8%, transparent); }
.hash { margin-top: 4px; font-size: 11.5px; }

@media (max-width: 700px) {
  section { padding: 16px; }
  thead { display: none; }
  tr, td, td:nth-child(n + 4) { display: block; width: auto; }
  td + td { padding-top: 0; border: 0; }
  .timeline li { grid-template-columns: 66px 1fr 24px; gap: 0 12px; }
  .message { grid-area: 2 / 1 / 3 / 4; }
}
`;
