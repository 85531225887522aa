import { X } from "lucide-react";
import type { ReactNode } from "react";
import { store, useStore } from "../data/store.ts";

const SHOWN_MS = 4000;

const current = store<{ text: string; failed: boolean } | undefined>(undefined);

export function toast(text: string): void {
  const shown = { text, failed: false };
  current.set(shown);
  setTimeout(() => current.get() === shown && current.set(undefined), SHOWN_MS);
}

/** It stays until it is dismissed. */
export function toastFailure({ message }: Error): void {
  current.set({ text: message, failed: true });
}

export function toastOutcome(text: string, leftOut: string[]): void {
  if (leftOut.length === 0) toast(text);
  else current.set({ text: [`${text} Left out:`, ...leftOut].join("\n"), failed: false });
}

export function Toasts(): ReactNode {
  const shown = useStore(current);
  return (
    <div className="toasts" role="status">
      {shown && (
        <div className={shown.failed ? "toast failed" : "toast"}>
          <span>{shown.text}</span>
          <button
            type="button"
            className="button quiet icon"
            aria-label="Dismiss"
            onClick={() => current.set(undefined)}
          >
            <X />
          </button>
        </div>
      )}
    </div>
  );
}
