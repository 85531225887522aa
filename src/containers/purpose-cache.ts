import type { DockerEngine } from "../engines/docker/docker-engine.ts";
import { messageOf } from "../lib/errors.ts";
import { repositoryOf } from "./images.ts";
import { IMAGE_PURPOSES, imagePurpose } from "./purposes.ts";
import type { Result } from "./schema.ts";

/** Removes the built images of one purpose, or of all. Snapshots and agents' images stay. */
export async function clearCache(engine: DockerEngine, purpose?: string): Promise<Result> {
  const repositories = (purpose ? [imagePurpose(purpose)] : IMAGE_PURPOSES).map(repositoryOf);
  const cleared: string[] = [];
  const errors: string[] = [];
  for (const { tag } of await engine.images.list()) {
    if (!repositories.some((repository) => tag.startsWith(`${repository}:`))) continue;
    await engine.images.remove(tag).then(
      () => cleared.push(tag),
      (error) => errors.push(messageOf(error)),
    );
  }
  const detail = `Removed ${cleared.length} of ${cleared.length + errors.length} images.`;
  if (errors.length === 0) return { success: true, cleared, detail };
  return { success: false, cleared, detail, error: `${errors.join("\n")}\nDestroy what uses them, or use cache_bust.` };
}
