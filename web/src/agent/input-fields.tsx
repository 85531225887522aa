import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { FIELDS, type Field } from "./inputs.ts";

const GROUPS = Map.groupBy(Object.entries(FIELDS), ([, { group }]) => group);

/** With no group, the inputs that every new agent is asked for. */
export function InputFields({ group }: Pick<Field, "group">): ReactNode {
  return (
    <div className="fields">
      {GROUPS.get(group)?.map(([name, field]) => (
        <Control key={name} name={name} field={field} />
      ))}
    </div>
  );
}

export function FoldedInputFields(): ReactNode {
  return (
    <div className="card">
      {[...GROUPS.keys()].filter(Boolean).map((group) => (
        <details key={group} className="fold">
          <summary>
            <ChevronRight className="chevron" /> {group}
          </summary>
          <InputFields group={group} />
        </details>
      ))}
    </div>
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
          <option value="">Choose…</option>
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
