import type { ContainerProcess } from "../../engines/engine.ts";
import type { HostCalls } from "../../protocol/calls.ts";
import type { Caller } from "../../settings/caller.ts";
import type { Profile } from "../schemas.ts";

export interface Placement {
  caller: Caller;
  profile: Profile;
  kitRevision: string;
}

export interface Waiting {
  signal: AbortSignal;
  /** Hears what the agent is waiting for. */
  onDetail(detail: string | undefined): void;
}

/** Where a runner runs. */
export interface Sandbox {
  /** The folder of this machine that holds the runner's copies of tools and skills. */
  readonly kitDir: string;
  /** The place as the runner sees it. */
  inside(): { workspace: string; kitDir: string; contained: boolean; canUseRoot: boolean };
  /** Whether the last runner's place is still right for a turn with this placement. */
  suits(placement: Placement): Promise<boolean>;
  launch(placement: Placement, waiting: Waiting): Promise<ContainerProcess>;
  execAsRoot: HostCalls["execAsRoot"];
  /** Why the runner's place went away, if it did. */
  whyEnded(): Promise<string | undefined>;
  /** Ends every process there. */
  stop(caller: Caller): Promise<void>;
}
