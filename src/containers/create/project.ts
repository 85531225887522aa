import { readdirSync } from "node:fs";
import type { ImagePurpose } from "../purposes.ts";

/** The first row whose file is in a repository decides its purpose and its set-up. */
const KINDS: [file: string, purpose: ImagePurpose, setup: string][] = [
  ["Cargo.toml", "rust", "cargo build"],
  ["go.mod", "go", "go build ./..."],
  ["uv.lock", "python", "uv sync"],
  ["requirements.txt", "python", "uv pip install -r requirements.txt"],
  ["pyproject.toml", "python", "uv pip install -e ."],
  ["setup.py", "python", "uv pip install -e ."],
  ["pnpm-lock.yaml", "node", "pnpm install"],
  ["yarn.lock", "node", "yarn install"],
  ["package.json", "node", "npm install"],
];

export interface Project {
  purpose: ImagePurpose;
  setup?: string;
}

export function isLanguage(purpose: string | undefined): purpose is ImagePurpose {
  return KINDS.some(([, each]) => each === purpose);
}

/** A language that was asked for is kept, and only its files count. */
export function detectProject(folder: string, asked: string | undefined): Project {
  const language = isLanguage(asked) ? asked : undefined;
  const files = new Set(readdirSync(folder));
  const [, purpose, setup] = KINDS.find(([file, each]) => files.has(file) && each === (language ?? each)) ?? [];
  return { purpose: language ?? purpose ?? "general", setup };
}
