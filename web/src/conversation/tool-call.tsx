import { Check, ChevronRight, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { resultText } from "../../../src/protocol/blocks.ts";
import type { ToolResult, ToolUse } from "../../../src/protocol/conversation.ts";
import { Output } from "../ui/parts.tsx";
import { Spinner } from "../ui/states.tsx";

const GIST_CHARACTERS = 200;

export function ToolCall({ use, result, live }: { use: ToolUse; result?: ToolResult; live: boolean }): ReactNode {
  const [open, setOpen] = useState(false);
  const inputs = Object.entries(use.input instanceof Object ? use.input : { input: use.input });
  const gist = inputs.flatMap(([, value]) => (typeof value === "string" ? value.slice(0, GIST_CHARACTERS) : []));
  const images = result?.content.flatMap((part) => ("image" in part ? part.image : [])) ?? [];
  return (
    <details className="tool" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <ChevronRight className="chevron" />
        <b>{use.name}</b>
        <code>{gist.slice(0, 2).join(" ")}</code>
        {result?.status === "success" && <Check className="good" role="img" aria-label="succeeded" />}
        {result?.status === "error" && <X className="bad" role="img" aria-label="failed" />}
        {!result && live && <Spinner />}
      </summary>
      {open && (
        <div className="tool-body">
          {inputs.map(([name, value]) => (
            <Output key={name} title={name} text={typeof value === "string" ? value : JSON.stringify(value, null, 2)} />
          ))}
          {result && <Output title={result.status === "error" ? "error" : "output"} text={resultText(result)} />}
          {images.map(({ format, source }) => (
            <img key={source.bytes} src={`data:image/${format};base64,${source.bytes}`} alt={`From ${use.name}`} />
          ))}
        </div>
      )}
    </details>
  );
}
