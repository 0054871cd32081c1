// The program has a process group of its own, so a Memstep that is killed would leave it holding the device for ever.
import { spawn } from "node:child_process";
import type { Socket } from "node:net";

// Its input ends when Memstep does, however that happens. It then does what `Program.end` would have.
const SCRIPT = `
group=
while read -r word; do [ "$word" = dismissed ] && exit; group=-$word; done
if [ -n "$group" ] && kill -s INT -- "$group"; then
  for _ in 1 2 3 4 5; do sleep 1; kill -s 0 -- "$group" || { group=; break; }; done
  [ -n "$group" ] && kill -s KILL -- "$group"
fi
rm -rf -- "$1"`;

export interface Watchdog {
  /** Names the process group to end. */
  guard(pid: number): void;
  dismiss(): void;
}

/** Removes `folder` if this process dies first. Windows needs none for the program: a child ends with its parent. */
export function startWatchdog(folder: string): Watchdog {
  if (process.platform === "win32") return { guard: () => undefined, dismiss: () => undefined };
  const shell = spawn("/bin/sh", ["-c", SCRIPT, "memstep-watchdog", folder], {
    cwd: "/",
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // Measuring goes on without it.
  for (const each of [shell, shell.stdin]) each.on("error", () => undefined);
  shell.unref();
  (shell.stdin as Socket).unref();
  return { guard: (pid) => void shell.stdin.write(`${pid}\n`), dismiss: () => void shell.stdin.end("dismissed\n") };
}
