import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { ChevronRight, GitBranch, GitCompare, RefreshCw } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import type { OutputOf } from "../../../src/host/operations/index.ts";
import { type Agent, useRefetchOn } from "../data/agents.ts";
import { call, finished, ON_DEMAND } from "../data/api.ts";
import { Confirm } from "../ui/dialog.tsx";
import { counted } from "../ui/format.ts";
import { Gradually } from "../ui/more.tsx";
import { PageBody } from "../ui/parts.tsx";
import { Empty, Loaded, Notice, Spinner } from "../ui/states.tsx";
import { toastOutcome } from "../ui/toast.tsx";
import { linesOf, patchesOf } from "./diff.ts";
import { useDetails } from "./use-details.ts";

type Changes = Extract<OutputOf<"get_changes">, { status: "success" }>;
type File = Changes["files"][number];

const DIFF_CHARACTERS = 1_000_000;
/** A file with more changed lines than this starts folded. */
const OPEN_LINES = 400;
const SIGNS = { added: "+", removed: "−", same: "", hunk: "" };

/** Reading the changes wakes the container. */
function useChanges(agent_id: string, path: string): UseQueryResult<Changes> {
  return useQuery({
    queryKey: ["changes", agent_id, path],
    queryFn: ({ signal }) =>
      finished(() => call("get_changes", { agent_id, path, max_chars: DIFF_CHARACTERS }, signal)),
    ...ON_DEMAND,
    gcTime: 0,
  });
}

export function ChangesTab({ agent }: { agent: Agent }): ReactNode {
  const noRepo = (
    <Empty icon={GitCompare} title="No repository">
      Start an agent on a repository to review its work here as a diff. This one's work is under Files.
    </Empty>
  );
  return (
    <PageBody wide>
      <Loaded query={useDetails(agent)}>{({ profile }) => (profile.repo ? <Review agent={agent} /> : noRepo)}</Loaded>
    </PageBody>
  );
}

function Review({ agent: { agent_id, processing, status } }: { agent: Agent }): ReactNode {
  const query = useChanges(agent_id, "");
  const [applying, setApplying] = useState(false);
  useRefetchOn(processing, 0, () => !processing && status !== "stopped" && query.refetch());
  const diff = query.data?.diff;
  const patches = useMemo(() => patchesOf(diff ?? ""), [diff]);
  return (
    <Loaded query={query}>
      {({ files, total_files, commits, branch, truncated, left_out, ...totals }) => (
        <div className="review">
          <div className="toolbar">
            <p>
              <b>{counted(total_files, "file")} changed</b> <Tally {...totals} />
              <span className="muted">
                {counted(commits, "commit")} on {branch}
              </span>
            </p>
            <button type="button" className="button" onClick={() => query.refetch()}>
              {query.isFetching ? <Spinner /> : <RefreshCw />} Refresh
            </button>
            <button
              type="button"
              className="button primary"
              disabled={total_files === 0}
              onClick={() => setApplying(true)}
            >
              <GitBranch /> Apply…
            </button>
          </div>
          {query.error && <Notice tone="bad">{query.error.message}</Notice>}
          {left_out.length > 0 && <Notice tone="warn">Left out: {left_out.join("\n")}</Notice>}
          {files.length < total_files && <Notice tone="warn">Only the first {files.length} files are listed.</Notice>}
          {total_files === 0 && <Empty icon={GitCompare} title="No changes yet" />}
          <Gradually items={files} step={15}>
            {(shown) =>
              shown.map((file, index) => {
                const mayBeCut = truncated && index >= patches.length - 1;
                return (
                  <FileDiff
                    key={file.path}
                    agentId={agent_id}
                    file={file}
                    patch={mayBeCut ? undefined : patches[index]}
                  />
                );
              })
            }
          </Gradually>
          {applying && <Apply agentId={agent_id} onClose={() => setApplying(false)} />}
        </div>
      )}
    </Loaded>
  );
}

function Apply({ agentId, onClose }: { agentId: string; onClose(): void }): ReactNode {
  async function apply(fields: FormData): Promise<void> {
    const given = (name: string): string | undefined => String(fields.get(name)).trim() || undefined;
    const input = { agent_id: agentId, branch: given("branch"), repo: given("repo") };
    const { branch, repo, left_out } = await finished(() => call("apply_changes", input));
    toastOutcome(`The work is on the branch ${branch} in ${repo}.`, left_out);
  }
  return (
    <Confirm title="Apply as a branch" verb="Apply" act={apply} onClose={onClose}>
      <p>Your working tree is not touched, and nothing is merged.</p>
      <label className="field">
        <span>Branch</span>
        <input name="branch" placeholder={`csa/${agentId}`} autoComplete="off" spellCheck={false} />
      </label>
      <label className="field">
        <span>Local repository</span>
        <input name="repo" placeholder="The one that it started on" autoComplete="off" spellCheck={false} />
      </label>
    </Confirm>
  );
}

function FileDiff({ agentId, file, patch }: { agentId: string; file: File; patch?: string }): ReactNode {
  const [open, setOpen] = useState(patch !== undefined && file.additions + file.deletions <= OPEN_LINES);
  return (
    <details className="card file-diff" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <ChevronRight className="chevron" />
        <code>{file.old_path ? `${file.old_path} → ${file.path}` : file.path}</code>
        {file.status !== "modified" && <span className="badge off">{file.status}</span>}
        {!file.binary && <Tally {...file} />}
      </summary>
      {open &&
        (patch === undefined ? <FetchedPatch agentId={agentId} file={file} /> : <Patch file={file} patch={patch} />)}
    </details>
  );
}

function FetchedPatch({ agentId, file }: { agentId: string; file: File }): ReactNode {
  return (
    <Loaded query={useChanges(agentId, file.path)}>
      {({ diff, truncated }) => (
        <>
          <Patch file={file} patch={diff} />
          {truncated && <p className="none">The rest is too long to show.</p>}
        </>
      )}
    </Loaded>
  );
}

function Patch({ file, patch }: { file: File; patch: string }): ReactNode {
  const lines = useMemo(() => linesOf(patch), [patch]);
  const mode = /^new mode (\d+)$/m.exec(patch.slice(0, 10_000))?.[1];
  return (
    <>
      {mode && <p className="none">Its mode is now {mode}.</p>}
      {lines.length === 0 && !mode && <p className="none">{file.binary ? "A binary file." : "No lines changed."}</p>}
      <Gradually items={lines} step={1000}>
        {(shown) =>
          shown.map(({ kind, index, before, after, text }) => (
            <div key={index} className={`diff-line ${kind}`}>
              <i>{before}</i>
              <i>{after}</i>
              <b>{SIGNS[kind]}</b>
              <span>{text}</span>
            </div>
          ))
        }
      </Gradually>
    </>
  );
}

function Tally({ additions, deletions }: Pick<File, "additions" | "deletions">): ReactNode {
  return (
    <span className="tally">
      <span className="good">+{additions}</span> <span className="bad">−{deletions}</span>
    </span>
  );
}
