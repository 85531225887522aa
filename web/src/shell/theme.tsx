import { Monitor, Moon, Sun } from "lucide-react";
import type { ReactNode } from "react";
import { store, useStore } from "../data/store.ts";

const ITEM = "csa.theme";
const THEMES = { system: Monitor, light: Sun, dark: Moon };

const theme = store("");

function choose(name: string): void {
  document.documentElement.dataset.theme = name;
  localStorage.setItem(ITEM, name);
  theme.set(name);
}

choose(localStorage.getItem(ITEM) ?? "system");

export function ThemeSwitch(): ReactNode {
  const chosen = useStore(theme);
  return (
    <div className="segments">
      {Object.entries(THEMES).map(([name, Icon]) => (
        <button
          key={name}
          type="button"
          title={`Theme: ${name}`}
          aria-pressed={name === chosen}
          onClick={() => choose(name)}
        >
          <Icon />
        </button>
      ))}
    </div>
  );
}
