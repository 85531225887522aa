import { CheckCheck } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { type Agent, hasFailed, useAgents } from "../data/agents.ts";
import { gistOf } from "../ui/format.ts";
import { Gradually } from "../ui/more.tsx";
import { PageBody, PageHeader, Section } from "../ui/parts.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Badge, statusOf } from "../ui/status.tsx";
import { Ago } from "../ui/time.tsx";
import { Welcome } from "./setup.tsx";

/** An agent shows in the first group that it fits. */
const GROUPS: [string, (agent: Agent) => boolean][] = [
  ["Needs attention", (agent) => agent.has_unread && hasFailed(agent)],
  ["Unread replies", (agent) => agent.has_unread],
  ["At work", (agent) => agent.processing],
  ["Seen, but unfinished", hasFailed],
];

export function InboxPage(): ReactNode {
  const query = useAgents();
  if (query.data?.length === 0) return <Welcome />;
  return (
    <>
      <PageHeader title="Inbox" />
      <PageBody>
        <Loaded query={query}>{(agents) => <Groups agents={agents} />}</Loaded>
      </PageBody>
    </>
  );
}

function Groups({ agents }: { agents: Agent[] }): ReactNode {
  const grouped = Map.groupBy(agents, (agent) => GROUPS.find(([, fits]) => fits(agent))?.[0]);
  if (GROUPS.every(([title]) => !grouped.has(title))) {
    return (
      <Empty icon={CheckCheck} title="You are all caught up">
        Replies and failures show here as they happen.
      </Empty>
    );
  }
  return GROUPS.map(([title]) => {
    const members = grouped.get(title);
    return (
      members && (
        <Section key={title} title={title} count={members.length}>
          <Gradually items={members} step={20}>
            {(shown) => (
              <ul className="card">
                {shown.map((agent) => (
                  <Item key={agent.agent_id} agent={agent} />
                ))}
              </ul>
            )}
          </Gradually>
        </Section>
      )
    );
  });
}

function Item({ agent }: { agent: Agent }): ReactNode {
  const reply = agent.has_unread ? agent.last_response_preview : undefined;
  const preview = agent.error ?? (reply ? gistOf(reply) : agent.detail);
  return (
    <li>
      <Link href={`/agents/${agent.agent_id}`} className="item">
        <div>
          <b>{agent.agent_id}</b>
          <span className="about">{agent.description}</span>
          {(agent.processing || hasFailed(agent)) && <Badge {...statusOf(agent)} />}
          <Ago at={agent.last_activity} />
        </div>
        {preview && <p>{preview}</p>}
      </Link>
    </li>
  );
}
