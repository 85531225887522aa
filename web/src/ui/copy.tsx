import { Copy } from "lucide-react";
import type { ReactNode } from "react";
import { toast, toastFailure } from "./toast.tsx";

export async function copy(text: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  } catch {
    // Browsers keep the clipboard from a page that is served over plain HTTP by another machine.
    toastFailure(new Error(`The browser did not allow copying. Copy it from here:\n${text}`));
  }
}

export function CopyButton({ text, label }: { text: string; label: string }): ReactNode {
  return (
    <button
      type="button"
      className="button quiet icon small"
      aria-label={label}
      title={label}
      onClick={() => copy(text)}
    >
      <Copy />
    </button>
  );
}

export function Copyable({ text, what }: { text: string; what: string }): ReactNode {
  return (
    <span className="copyable">
      <code>{text}</code>
      <CopyButton text={text} label={`Copy ${what}`} />
    </span>
  );
}
