// A Memstep that is killed would leave the program holding the device for ever.
import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { join } from "node:path";
import type { ProgramEnd } from "../../model/launch";
import { endTree } from "./endTree";
import { ProcessTree } from "./processTree";

/** The hidden command of `memstep` that calls `endOrphanedProgram`. */
export const WATCHDOG_COMMAND = "end-orphaned-program";

// A shell costs next to nothing while it waits. Its input ends when Memstep does, however that happens.
// It stops a program that is to be killed before Node starts, since that may be about to write to a broken pipe.
const SCRIPT = `
folder=$1
shift
pid=
while read -r line; do
  [ "$line" = dismissed ] && exit
  pid=\${line%% *} guarded=$line
done
if [ -n "$pid" ]; then
  [ "\${guarded##* }" = kill ] && kill -s STOP -- "-$pid"
  ELECTRON_RUN_AS_NODE=1 "$@" "$folder" $guarded || kill -s KILL -- "-$pid" "$pid"
fi
rm -rf -- "$folder"`;

export interface Watchdog {
  /** Names the program, and how to end it. */
  guard(tree: ProcessTree, end: ProgramEnd): void;
  dismiss(): void;
}

/** Removes `folder` if this process dies first. Windows needs none for the program: a child ends with its parent. */
export function startWatchdog(distDir: string, folder: string): Watchdog {
  if (process.platform === "win32") return { guard: () => undefined, dismiss: () => undefined };
  const command = [process.execPath, join(distDir, "cli.js"), WATCHDOG_COMMAND];
  const shell = spawn("/bin/sh", ["-c", SCRIPT, "memstep-watchdog", folder, ...command], {
    cwd: "/",
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // Measuring goes on without it.
  for (const each of [shell, shell.stdin]) each.on("error", () => undefined);
  shell.unref();
  (shell.stdin as Socket).unref();
  return {
    guard: ({ firstPid, group }, end) => void shell.stdin.write(`${firstPid} ${group} ${end}\n`),
    dismiss: () => void shell.stdin.end("dismissed\n"),
  };
}

export function endOrphanedProgram(folder: string, pid: number, group: number, end: ProgramEnd): Promise<void> {
  return endTree(new ProcessTree(pid, folder, group), end);
}
