// One self-contained page. `html` escapes every value put into it, and the page's policy allows no script or load.
import { html, raw } from "hono/html";
import type { Finding, IncidentResult, Receipt } from "../schema.ts";
import { serviceSection } from "./service.ts";
import { STYLE } from "./style.ts";

const STATES = { completed: "Completed", budget_exhausted: "Budget exhausted", failed: "Failed" };

export async function renderReport(result: IncidentResult): Promise<string> {
  const { mode, state, reason, question, findings, rejections = [], receipts, characters } = result;
  const services = [...new Set(receipts.map(({ resource }) => resource))];
  const title = `Incident report${services.length > 0 ? `: ${services.join(", ")}` : ""}`;
  const calls = receipts.reduce((sum, { attempts }) => sum + attempts, 0);
  const page = await html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${raw(STYLE)}</style>
</head>
<body>
<main>
  <header>
    <h1>${title}</h1>
    <p class="summary">
      <span class="badge ${state}">${STATES[state]}</span>
      <span>Mode: ${mode}</span><span>Receipts: ${receipts.length}</span><span>Provider calls: ${calls}</span>
      <span>Characters: ${characters.toLocaleString("en")}</span><span>Times in UTC</span>
    </p>
    ${reason && html`<p class="notice">${reason}</p>`}
  </header>
  ${question && findingsSection(question, findings ?? [], rejections)}
  ${services.map((service) => serviceSection(service, result))}
  ${receipts.length > 0 && receiptsSection(receipts)}
</main>
</body>
</html>
`;
  return page.toString();
}

function findingsSection(question: string, findings: Finding[], rejections: string[]) {
  return html`<section>
    <h2>Findings</h2>
    <p class="question">${question}</p>
    <ul class="findings">${findings.map(findingItem)}</ul>
    ${rejections.map((rejection) => html`<p class="notice">Refused from the model: ${rejection}</p>`)}
    <p class="muted">Written by a model. Each cited receipt exists; whether it bears out the claim is not checked.</p>
  </section>`;
}

function findingItem({ text, receipts }: Finding) {
  // Odd parts are the quotations. Citations at the end of the line give way to links.
  const parts = text.replace(/(?: ?\[[\d, ]{1,40}\]){1,10}(\.?)$/, "$1").split(/`([^`]*)`/);
  const links = receipts.map((number) => html` <a class="cite" href="#receipt-${number}">${number}</a>`);
  return html`<li>${parts.map((part, index) => (index % 2 ? html`<code>${part}</code>` : part))}${
    links.length > 0 ? links : html` <span class="muted">(no receipt cited)</span>`
  }</li>`;
}

function receiptsSection(receipts: Receipt[]) {
  const columns = ["No.", "Read", "Source", "Attempts", "Value"];
  return html`<section>
    <h2>Receipts</h2>
    <table class="receipts">
      <thead><tr>${columns.map((column) => html`<th>${column}</th>`)}</tr></thead>
      <tbody>${receipts.map(receiptRow)}</tbody>
    </table>
  </section>`;
}

function receiptRow({ number, operation, resource, region, window, sha256, complete, cut, ...receipt }: Receipt) {
  const attempts = receipt.attempt_log.map(
    ({ outcome, duration_ms, request_ids, error }) =>
      html`<div>${outcome}, ${duration_ms} ms</div>${[...request_ids, error].map(
        (detail) => detail && html`<small>${detail}</small>`,
      )}`,
  );
  const [style, verdict] = complete
    ? ["completed", "Complete"]
    : sha256
      ? ["partial", "Incomplete"]
      : ["failed", "None"];
  return html`<tr id="receipt-${number}">
    <td><span class="cite">${number}</span></td>
    <td><strong>${operation}</strong><small>${resource}</small></td>
    <td>${region ?? "No region"}${window && html`<small>${window.start}</small><small>to ${window.end}</small>`}</td>
    <td>${receipt.cached ? "From the cache" : attempts}</td>
    <td>
      <span class="badge ${style}">${verdict}</span>
      ${cut.map((note) => html`<small>${note}</small>`)}${sha256 && html`<small class="hash">sha256 ${sha256}</small>`}
    </td>
  </tr>`;
}
