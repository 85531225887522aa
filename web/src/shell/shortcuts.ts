import { useEffect } from "react";
import { navigate } from "wouter/use-hash-location";

const SHORTCUTS: Record<string, () => void> = {
  "/": () => document.getElementById("search")?.focus(),
  m: () => document.getElementById("message")?.focus(),
  n: () => navigate("/new"),
  i: () => navigate("/"),
};

export function useShortcuts(): void {
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent): void {
      const shortcut = SHORTCUTS[event.key];
      const target = event.target as HTMLElement;
      if (event.key === "Escape" && target.matches("main textarea")) target.closest("main")?.focus();
      if (!shortcut || event.ctrlKey || event.metaKey || event.altKey) return;
      if (target.closest("input, textarea, select, dialog")) return;
      event.preventDefault();
      shortcut();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}
