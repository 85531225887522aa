import { Boxes, Inbox, type LucideIcon, Plus, Stethoscope } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Link, useLocation } from "wouter";
import logo from "../../icon.svg";
import { useAgents } from "../data/agents.ts";
import { counted } from "../ui/format.ts";
import { AgentList } from "./agent-list.tsx";
import { ThemeSwitch } from "./theme.tsx";

export function Sidebar(): ReactNode {
  const agents = useAgents().data;
  const unread = agents?.filter(({ has_unread }) => has_unread).length ?? 0;
  const working = agents?.filter(({ processing }) => processing).length ?? 0;
  useEffect(() => {
    document.title = `${unread > 0 ? `(${unread}) ` : ""}Strands Agents`;
  }, [unread]);
  return (
    <nav className="sidebar" aria-label="Console">
      <header>
        <img src={logo} alt="" />
        <b>Strands Agents</b>
        <Link href="/new" className="button primary small" aria-label="New agent" title="New agent (N)">
          <Plus /> New
        </Link>
      </header>
      <div className="places">
        <Place href="/" icon={Inbox}>
          Inbox {unread > 0 && <span className="count">{unread}</span>}
        </Place>
        <Place href="/containers" icon={Boxes}>
          Containers
        </Place>
        <Place href="/setup" icon={Stethoscope}>
          Setup
        </Place>
      </div>
      <AgentList />
      <footer>
        <span>
          {agents && counted(agents.length, "agent")}
          {working > 0 && `, ${working} at work`}
        </span>
        <ThemeSwitch />
      </footer>
    </nav>
  );
}

function Place({ href, icon: Icon, children }: { href: string; icon: LucideIcon; children: ReactNode }): ReactNode {
  const [location] = useLocation();
  const here = location === href || location.startsWith(`${href}/`);
  return (
    <Link href={href} aria-current={here ? "page" : undefined}>
      <Icon /> {children}
    </Link>
  );
}
