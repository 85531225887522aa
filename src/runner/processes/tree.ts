// Finds and ends all that a command started. A process group is not enough, since daemons leave theirs, so each command
// also gets a mark: a variable that its descendants inherit.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

interface Process {
  pid: number;
  parent: number;
  group: number;
  environment: string;
}

export interface Family {
  /** The start of a variable's name. */
  mark: string;
  /** The process that was started, while its id is known not to have been reused. */
  leader?: number;
}

export function membersOf({ mark, leader }: Family): number[] {
  const all = (process.platform === "linux" ? fromProc() : fromPs()).filter(({ pid }) => pid !== process.pid);
  const members = new Set(
    all.filter((one) => one.environment.includes(mark) || one.parent === leader || one.pid === leader),
  );
  // The set grows as it is walked. A member's group is ours if the member leads it.
  for (const { pid } of members) {
    for (const other of all) if (other.parent === pid || other.group === pid) members.add(other);
  }
  return [...members].map(({ pid }) => pid);
}

export function killFamily(family: Family): void {
  // Stopping them first keeps the tree whole, and keeps it from growing, while it is read.
  const stopped = new Set<number>();
  for (let known = -1, round = 0; stopped.size > known && round < 20; round++) {
    known = stopped.size;
    for (const pid of membersOf(family)) if (sendSignal(pid, "SIGSTOP")) stopped.add(pid);
  }
  for (const pid of stopped) sendSignal(pid, "SIGKILL");
}

/** Whether the process, or the group if the id is negative, was there to get the signal. */
export function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

function fromProc(): Process[] {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      const stat = readProc(pid, "stat");
      const [state, parent, group] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      if (!state || state === "Z") return [];
      return { pid: Number(pid), parent: Number(parent), group: Number(group), environment: readProc(pid, "environ") };
    });
}

/** Empty if the process has ended or is another user's. */
function readProc(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    return "";
  }
}

function fromPs(): Process[] {
  const options = { encoding: "latin1", maxBuffer: 256 * 1024 * 1024, env: {} } as const;
  const table = execFileSync("/bin/ps", ["-xEww", "-o", "pid=,ppid=,pgid=,command="], options);
  return [...table.matchAll(/^ *(\d+) +(\d+) +(\d+) (?!\/bin\/ps -xEww)(.*)$/gm)].map(
    ([, pid, parent, group, rest]) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      environment: rest ?? "",
    }),
  );
}
