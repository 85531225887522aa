import { ChevronRight, File, FileQuestion, Folder, FolderOpen, Link2 } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import { type Agent, useRefetchOn } from "../data/agents.ts";
import { useOperation } from "../data/api.ts";
import { CopyButton } from "../ui/copy.tsx";
import { bytes } from "../ui/format.ts";
import { SourceCode } from "../ui/markdown.tsx";
import { Gradually } from "../ui/more.tsx";
import { PageBody } from "../ui/parts.tsx";
import { Empty, Loaded, Notice } from "../ui/states.tsx";
import { Ago } from "../ui/time.tsx";

const ICONS = { directory: Folder, file: File, symlink: Link2, other: FileQuestion };
const REFRESH_MS = 2000;

interface Place {
  agent: Agent;
  path: string;
}

export function FilesTab({ agent }: { agent: Agent }): ReactNode {
  const [{ names, isFile }, setPlace] = useState({ names: [] as string[], isFile: false });
  const trail = useRef<HTMLElement>(null);
  const path = names.join("/");
  function open(name: string, isFile: boolean): void {
    setPlace({ names: [...names, name], isFile });
    // The pressed row is about to go, and would take the keyboard's place with it.
    trail.current?.focus();
  }
  return (
    <PageBody wide>
      <div className="review">
        <nav className="trail" aria-label="Path" ref={trail} tabIndex={-1}>
          {["workspace", ...names].map((name, depth) => (
            <span key={names.slice(0, depth).join("/")}>
              {depth > 0 && <ChevronRight />}
              {depth === names.length ? (
                <b>{name}</b>
              ) : (
                <button type="button" onClick={() => setPlace({ names: names.slice(0, depth), isFile: false })}>
                  {name}
                </button>
              )}
            </span>
          ))}
        </nav>
        {isFile ? (
          <FileView key={path} agent={agent} path={path} />
        ) : (
          <Listing key={path} agent={agent} path={path} open={open} />
        )}
      </div>
    </PageBody>
  );
}

function Listing({ agent, path, open }: Place & { open(name: string, isFile: boolean): void }): ReactNode {
  const query = useOperation("list_files", { agent_id: agent.agent_id, path });
  useRefetchOn(agent.last_activity, REFRESH_MS, query.refetch);
  if (query.data?.entries.length === 0) return <Empty icon={FolderOpen} title="This folder is empty" />;
  return (
    <Loaded query={query}>
      {({ entries, truncated }) => (
        <>
          {truncated && <Notice tone="warn">Only the first {entries.length} entries are listed.</Notice>}
          <Gradually items={entries} step={200}>
            {(shown) => (
              <ul className="card">
                {shown.map(({ name, type, size, modified_at, target }) => {
                  const Icon = ICONS[type];
                  const opens = type === "file" || type === "directory";
                  return (
                    <li key={name}>
                      <button
                        type="button"
                        className={`file-row ${type}`}
                        disabled={!opens}
                        onClick={() => open(name, type === "file")}
                      >
                        <Icon />
                        <span>{target ? `${name} → ${target}` : name}</span>
                        <small>{type === "file" && bytes(size)}</small>
                        <Ago at={modified_at} />
                      </button>
                    </li>
                  );
                })}
              </ul>
            )}
          </Gradually>
        </>
      )}
    </Loaded>
  );
}

function FileView({ agent, path }: Place): ReactNode {
  const query = useOperation("read_file", { agent_id: agent.agent_id, path });
  useRefetchOn(agent.last_activity, REFRESH_MS, query.refetch);
  return (
    <Loaded query={query}>
      {({ binary, content, size, truncated }) => (
        <div className="card file">
          <header>
            <span>{truncated && !binary ? `The start of ${bytes(size)}` : bytes(size)}</span>
            {!binary && !truncated && <CopyButton text={content} label="Copy the file's text" />}
          </header>
          {binary ? <p className="none">A binary file.</p> : <Numbered path={path} text={content} />}
        </div>
      )}
    </Loaded>
  );
}

function Numbered({ path, text }: { path: string; text: string }): ReactNode {
  return useMemo(() => {
    const numbers = text
      .replace(/\n$/, "")
      .split("\n")
      .map((_, index) => index + 1);
    return (
      <div className="numbered" tabIndex={0}>
        <pre aria-hidden="true">{numbers.join("\n")}</pre>
        <SourceCode path={path} text={text} />
      </div>
    );
  }, [path, text]);
}
