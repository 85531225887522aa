import { ChartLine } from "lucide-react";
import type { ReactNode } from "react";
import type { Agent } from "../data/agents.ts";
import { Chart } from "../ui/chart.tsx";
import { compact, dollars } from "../ui/format.ts";
import { PageBody, Section } from "../ui/parts.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { type Details, useDetails } from "./use-details.ts";

export function UsageTab({ agent }: { agent: Agent }): ReactNode {
  return (
    <PageBody>
      <Loaded query={useDetails(agent)}>{(details) => <Usage {...details} />}</Loaded>
    </PageBody>
  );
}

function Usage({ usage, usage_series, profile }: Details): ReactNode {
  if (usage_series.length === 0) {
    return (
      <Empty icon={ChartLine} title="Nothing used yet">
        Tokens and cost show here after the first model call.
      </Empty>
    );
  }
  const figures = {
    "Estimated cost": usage.cost_usd === null ? "Unknown" : dollars(usage.cost_usd),
    "Input tokens": compact(usage.input_tokens),
    "Output tokens": compact(usage.output_tokens),
    "Cached tokens": compact(usage.cache_read_tokens + usage.cache_write_tokens),
  };
  const runningTotal = (amount: "tokens" | "cost_usd"): [number, number][] => {
    let total = 0;
    const began = Math.min(Date.parse(profile.created_at), Date.parse(usage_series[0]?.at ?? ""));
    const points = usage_series.map((point): [number, number] => {
      total += point[amount] ?? 0;
      return [Date.parse(point.at), total];
    });
    return [[began, 0], ...points];
  };
  return (
    <>
      <dl className="figures">
        {Object.entries(figures).map(([name, figure]) => (
          <div key={name} className="card">
            <dt>{name}</dt>
            <dd>{figure}</dd>
          </div>
        ))}
      </dl>
      <Section title="Tokens over time">
        <Chart name="Tokens" points={runningTotal("tokens")} format={compact} />
      </Section>
      <Section title="Cost over time">
        {usage.cost_usd === null ? (
          <p className="card none">The price of this model is not known.</p>
        ) : (
          <Chart name="Cost" points={runningTotal("cost_usd")} format={dollars} />
        )}
      </Section>
    </>
  );
}
