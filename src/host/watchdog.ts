import { spawn } from "node:child_process";

/** Waits for its input to close, then runs its arguments if the last line said to. */
const SCRIPT = 'while read -r line; do last=$line; done; [ "$last" = armed ] && sleep 1 && exec "$@" </dev/null';

/**
 * Starts a shell that runs `command` if this process dies while armed, so that work goes on with nobody connected.
 * Returns the switch.
 */
export function startWatchdog(command: string[], env: NodeJS.ProcessEnv): (armed: boolean) => void {
  const shell = spawn("/bin/sh", ["-c", SCRIPT, "csa-watchdog", ...command], {
    env: { ...env, PATH: `${env.PATH}:/usr/bin:/bin` },
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // Without it, the next front end restarts the host.
  for (const emitter of [shell, shell.stdin]) emitter.on("error", () => {});
  return (armed) => void shell.stdin.write(armed ? "armed\n" : "off\n");
}
