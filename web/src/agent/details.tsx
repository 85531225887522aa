// The tabs that only lay out what get_agent says.
import { Globe, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import type { Agent } from "../data/agents.ts";
import { Copyable } from "../ui/copy.tsx";
import { clockTime, compact, counted, dollars } from "../ui/format.ts";
import { Facts, Finding, Output, PageBody, Section } from "../ui/parts.tsx";
import { Empty, Loaded, Notice } from "../ui/states.tsx";
import { Badge } from "../ui/status.tsx";
import { Ago } from "../ui/time.tsx";
import { type Details, useDetails } from "./use-details.ts";

function tab(View: (details: Details) => ReactNode): (props: { agent: Agent }) => ReactNode {
  return function Tab({ agent }) {
    return (
      <PageBody>
        <Loaded query={useDetails(agent)}>{(details) => <View {...details} />}</Loaded>
      </PageBody>
    );
  };
}

export const ToolsTab = tab(({ agent: { problems }, tools, skills, mcp_servers }) => {
  if (tools.length === 0 && !problems) {
    return (
      <Empty icon={Wrench} title="No tools loaded yet">
        They show here once the agent has started.
      </Empty>
    );
  }
  return (
    <>
      {problems && (
        <Section title="Problems" count={problems.length}>
          {problems.map((problem) => (
            <Notice key={problem} tone="warn">
              {problem}
            </Notice>
          ))}
        </Section>
      )}
      <Names title="Tools" names={tools} />
      <Section title="MCP servers" count={mcp_servers.length}>
        <ul className="card">
          {mcp_servers.map(({ name, tools: count, error }) => (
            <Finding key={name} name={name} outcome={error ? "failed" : "success"}>
              <p>{error ?? counted(count, "tool")}</p>
            </Finding>
          ))}
          {mcp_servers.length === 0 && <li className="none">None.</li>}
        </ul>
      </Section>
      <Names title="Skills" names={skills} />
    </>
  );
});

function Names({ title, names }: { title: string; names: string[] }): ReactNode {
  return (
    <Section title={title} count={names.length}>
      <ul className={names.length > 0 ? "chips" : "card"}>
        {names.map((name) => (
          <li key={name}>{name}</li>
        ))}
        {names.length === 0 && <li className="none">None.</li>}
      </ul>
    </Section>
  );
}

export const NetworkTab = tab(({ network_log }) => {
  if (network_log.length === 0) {
    return (
      <Empty icon={Globe} title="No connections logged">
        Each host that the agent reaches through the gateway, or is refused, shows here.
      </Empty>
    );
  }
  return (
    <Section title="Destinations" count={network_log.length}>
      <ul className="card">
        {network_log.map(({ host, port, allowed, reason, count, last_at }) => (
          <li key={`${host} ${port} ${allowed}`} className="item">
            <div>
              <code>
                {host}:{port}
              </code>
              <Badge label={allowed ? "Allowed" : "Refused"} tone={allowed ? "good" : "bad"} />
              <Ago at={last_at} />
            </div>
            <p>
              {counted(count, "connection")}. {reason}
            </p>
          </li>
        ))}
      </ul>
    </Section>
  );
});

export const SettingsTab = tab(({ agent, profile, system_prompt, connect_command }) => {
  const { tokens, cost_usd, minutes } = profile.budget ?? {};
  const caps = [
    tokens && `${compact(tokens)} tokens`,
    cost_usd && dollars(cost_usd),
    minutes && counted(minutes, "minute"),
  ];
  return (
    <>
      <Section title="Settings">
        <Facts
          facts={{
            Model: agent.model,
            "AWS profile": profile.aws_profile,
            "AWS region": profile.aws_region,
            Repository: profile.repo,
            Image: profile.image,
            Toolchain: !profile.image && (profile.purpose ?? "Default"),
            Network: [profile.network ?? "Default"].flat().join(", "),
            "Caps for each message": caps.filter(Boolean).join(", ") || "Default",
            Created: clockTime(agent.created_at),
          }}
        />
      </Section>
      <Section title="Where it lives">
        <Facts
          facts={{
            Folder: <Copyable text={agent.data_dir} what="the folder's path" />,
            Container: <Copyable text={agent.container_name} what="the container's name" />,
            Connect: connect_command && <Copyable text={connect_command} what="the connect command" />,
          }}
        />
      </Section>
      {system_prompt && (
        <Section title="System prompt">
          <Output text={system_prompt} />
        </Section>
      )}
    </>
  );
});
