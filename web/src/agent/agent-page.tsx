import { SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { ConversationTab } from "../conversation/conversation.tsx";
import { type Agent, useAgents } from "../data/agents.ts";
import { compact, dollars } from "../ui/format.ts";
import { PageBody, PageHeader } from "../ui/parts.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Badge, statusOf } from "../ui/status.tsx";
import { Actions } from "./actions.tsx";
import { ChangesTab } from "./changes.tsx";
import { NetworkTab, SettingsTab, ToolsTab } from "./details.tsx";
import { FilesTab } from "./files.tsx";
import { UsageTab } from "./usage.tsx";

const TABS: [path: string, label: string, View: (props: { agent: Agent }) => ReactNode][] = [
  ["", "Conversation", ConversationTab],
  ["changes", "Changes", ChangesTab],
  ["files", "Files", FilesTab],
  ["usage", "Usage", UsageTab],
  ["tools", "Tools", ToolsTab],
  ["network", "Network", NetworkTab],
  ["details", "Details", SettingsTab],
];

/** On a phone the tabs do not all fit. */
function reveal(tab: HTMLElement | null): void {
  tab?.scrollIntoView({ block: "nearest", inline: "center" });
}

export function AgentPage({ id, tab = "" }: { id: string; tab?: string }): ReactNode {
  const query = useAgents();
  const agent = query.data?.find(({ agent_id }) => agent_id === id);
  if (!agent) {
    return (
      <>
        <PageHeader title={id} />
        <PageBody>
          <Loaded query={query}>
            {() => (
              <Empty icon={SearchX} title="There is no such agent">
                It may have been deleted.
              </Empty>
            )}
          </Loaded>
        </PageBody>
      </>
    );
  }
  const View = TABS.find(([path]) => path === tab)?.[2] ?? ConversationTab;
  return (
    <>
      <PageHeader title={id} badge={<Badge {...statusOf(agent)} />} about={agent.description}>
        {agent.tokens > 0 && (
          <span className="spend wide-only">
            {compact(agent.tokens)} tokens{agent.cost_usd !== null && ` · ${dollars(agent.cost_usd)}`}
          </span>
        )}
        <Actions agent={agent} />
      </PageHeader>
      <nav className="tabs" aria-label="Agent">
        {TABS.map(([path, label, view]) => (
          <Link
            key={path}
            href={`/agents/${id}${path && `/${path}`}`}
            ref={view === View ? reveal : undefined}
            aria-current={view === View ? "page" : undefined}
          >
            {label}
            {view === ToolsTab && agent.problems && (
              <span className="count warn" title="Problems">
                {agent.problems.length}
              </span>
            )}
          </Link>
        ))}
      </nav>
      <View agent={agent} />
    </>
  );
}
