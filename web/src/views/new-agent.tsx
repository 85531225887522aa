import { useMutation } from "@tanstack/react-query";
import { ChevronRight } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { navigate } from "wouter/use-hash-location";
import { reloadAgents, useAgents } from "../data/agents.ts";
import { call } from "../data/api.ts";
import { PageBody, PageHeader } from "../ui/parts.tsx";
import { Notice, Spinner } from "../ui/states.tsx";
import { FIELDS, type Field, inputOf } from "./new-agent-fields.ts";

const GROUPS = Map.groupBy(Object.entries(FIELDS), ([, { group }]) => group);

export function NewAgentPage(): ReactNode {
  const agents = useAgents().data;
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => form.current?.querySelector("input")?.focus(), []);
  const create = useMutation({
    async mutationFn(fields: FormData) {
      const input = inputOf(fields);
      // The host would take it as a follow-up, and change that agent's settings.
      if (agents?.some(({ agent_id }) => agent_id === input.agent_id)) {
        throw new Error(`There is already an agent named ${input.agent_id}. Choose another name.`);
      }
      await call("send_message", input);
      await reloadAgents();
      navigate(`/agents/${input.agent_id}`);
    },
  });
  const controls = (group: Field["group"]): ReactNode => (
    <div className="fields">
      {GROUPS.get(group)?.map(([name, field]) => (
        <Control key={name} name={name} field={field} />
      ))}
    </div>
  );
  return (
    <>
      <PageHeader title="New agent" />
      <PageBody>
        <form
          className="new-agent"
          ref={form}
          onSubmit={(event) => {
            event.preventDefault();
            if (!create.isPending) create.mutate(new FormData(event.currentTarget));
          }}
          onKeyDown={({ key, ctrlKey, metaKey }) =>
            key === "Enter" && (ctrlKey || metaKey) && form.current?.requestSubmit()
          }
        >
          {controls(undefined)}
          <div className="card">
            {[...GROUPS.keys()].map(
              (group) =>
                group && (
                  <details key={group} className="fold">
                    <summary>
                      <ChevronRight className="chevron" /> {group}
                    </summary>
                    {controls(group)}
                  </details>
                ),
            )}
          </div>
          {create.error && <Notice tone="bad">{create.error.message}</Notice>}
          <footer className="buttons">
            <span className="hint wide-only">
              <kbd>Ctrl</kbd> <kbd>Enter</kbd>
            </span>
            <button type="submit" className="button primary" disabled={create.isPending}>
              {create.isPending && <Spinner />} Start the agent
            </button>
          </footer>
        </form>
      </PageBody>
    </>
  );
}

function Control({ name, field }: { name: string; field: Field }): ReactNode {
  const { label, hint, rows, options, placeholder, required } = field;
  const shared = { id: name, name, required, "aria-describedby": hint && `${name}-hint` };
  return (
    <div className={rows ? "field whole" : "field"}>
      <label htmlFor={name}>{label}</label>
      {rows && <textarea {...shared} rows={rows} placeholder={placeholder} />}
      {options && (
        <select {...shared}>
          <option value="">Default</option>
          {options.map((option) => (
            <option key={option}>{option}</option>
          ))}
        </select>
      )}
      {!rows && !options && (
        <input {...shared} placeholder={placeholder} autoComplete="off" autoCapitalize="off" spellCheck={false} />
      )}
      {hint && <small id={`${name}-hint`}>{hint}</small>}
    </div>
  );
}
