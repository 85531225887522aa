import { useMutation } from "@tanstack/react-query";
import { CircleStop, Download, Ellipsis, Folder, GitFork, type LucideIcon, Terminal, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { navigate } from "wouter/use-hash-location";
import { type Agent, reloadAgents } from "../data/agents.ts";
import { call, finished, request, useOperation } from "../data/api.ts";
import { copy } from "../ui/copy.tsx";
import { Confirm } from "../ui/dialog.tsx";
import { Spinner } from "../ui/states.tsx";
import { toast, toastFailure, toastOutcome } from "../ui/toast.tsx";

const REVOKE_MS = 60_000;

export function Actions({ agent }: { agent: Agent }): ReactNode {
  const { agent_id, processing, status, data_dir } = agent;
  const [asking, setAsking] = useState<"fork" | "delete">();
  const [menuOpen, setMenuOpen] = useState(false);
  // Fetched ahead, since some browsers allow copying only straight after the click.
  const connect = useOperation("get_agent", { agent_id }, { enabled: menuOpen }).data?.connect_command;
  const stop = useMutation({
    mutationFn: () => call("stop_agent", { agent_id }),
    onSuccess: ({ message }) => toast(message),
    onError: toastFailure,
  });
  const download = useMutation({ mutationFn: () => downloadSnapshot(agent_id), onError: toastFailure });
  const items: [LucideIcon, string, (() => unknown) | false][] = [
    [GitFork, "Fork…", () => setAsking("fork")],
    [Download, "Download a snapshot", !download.isPending && (() => download.mutate())],
    [Folder, "Copy the folder's path", () => copy(data_dir)],
    [Terminal, "Copy the connect command", connect !== undefined && (() => copy(connect))],
    [Trash2, "Delete…", () => setAsking("delete")],
  ];
  const onClose = (): void => setAsking(undefined);
  return (
    <>
      {status !== "stopped" && (processing || agent.container_id) && (
        <button
          type="button"
          className="button"
          aria-label="Stop"
          disabled={stop.isPending}
          onClick={() => stop.mutate()}
        >
          {stop.isPending ? <Spinner /> : <CircleStop />} <span className="wide-only">Stop</span>
        </button>
      )}
      <button type="button" className="button icon" aria-label="More actions" popoverTarget="actions">
        {download.isPending ? <Spinner /> : <Ellipsis />}
      </button>
      <div id="actions" className="menu" popover="auto" onToggle={({ newState }) => setMenuOpen(newState === "open")}>
        {items.map(([Icon, label, act]) => (
          <button
            key={label}
            type="button"
            popoverTarget="actions"
            popoverTargetAction="hide"
            disabled={!act}
            onClick={act || undefined}
          >
            <Icon /> {label}
          </button>
        ))}
      </div>
      {asking === "fork" && (
        <Confirm title={`Fork ${agent_id}`} verb="Fork" act={(fields) => fork(agent_id, fields)} onClose={onClose}>
          <p>The new agent starts with a copy of this one's conversation, settings and workspace.</p>
          <label className="field">
            <span>Name</span>
            <input name="name" required defaultValue={`${agent_id}-fork`} autoComplete="off" spellCheck={false} />
          </label>
        </Confirm>
      )}
      {asking === "delete" && (
        <Confirm title={`Delete ${agent_id}?`} verb="Delete" danger act={() => remove(agent_id)} onClose={onClose}>
          <p>Its container, conversation and workspace go for good. A folder that you chose for it stays on disk.</p>
        </Confirm>
      )}
    </>
  );
}

async function fork(agent_id: string, fields: FormData): Promise<void> {
  const new_agent_id = String(fields.get("name")).trim();
  const { left_out } = await finished(() => call("fork_agent", { agent_id, new_agent_id }));
  await reloadAgents();
  navigate(`/agents/${new_agent_id}`);
  toastOutcome(`Forked ${agent_id}.`, left_out);
}

async function remove(agent_id: string): Promise<void> {
  toast((await call("delete_agent", { agent_id })).message);
  navigate("/");
}

async function downloadSnapshot(agentId: string): Promise<void> {
  const response = await request(`agents/${agentId}/snapshot`);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: `${agentId}.zip` }).click();
  setTimeout(() => URL.revokeObjectURL(href), REVOKE_MS);
  const leftOut = decodeURIComponent(response.headers.get("x-left-out") ?? "");
  toastOutcome(`Saved ${agentId}.zip.`, leftOut.match(/.+/g) ?? []);
}
