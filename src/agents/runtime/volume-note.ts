import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { readTextIfPresent, writeAtomically } from "../../lib/files.ts";
import { parse } from "../../lib/validation.ts";
import { type AgentFolder, refuseLink } from "../folder.ts";

const noteSchema = z.object({ container: z.string(), endpoint: z.string(), id: z.string() });
type Volume = Omit<z.output<typeof noteSchema>, "container">;

/**
 * Says which volume holds an agent's workspace. It is written once the volume is filled and before anything runs in it.
 * From then on the local folder is only a copy, and until then a crash merely repeats the filling.
 */
export class VolumeNote {
  readonly file: string;

  constructor(
    folder: AgentFolder,
    private readonly container: string,
  ) {
    this.file = join(folder.sessionDir, "volume.json");
  }

  read(): Volume | undefined {
    const text = readTextIfPresent(refuseLink(this.file), "note");
    const note = text === undefined ? undefined : parse(noteSchema, JSON.parse(text), this.file);
    // A copy of the folder is another agent, with no volume yet.
    return note?.container === this.container ? note : undefined;
  }

  write(volume: Volume): void {
    writeAtomically(this.file, JSON.stringify({ container: this.container, ...volume }));
  }

  remove(): void {
    rmSync(this.file, { force: true });
  }
}
