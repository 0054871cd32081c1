import { closeSync, openSync } from "node:fs";
import { isatty } from "node:tty";
import type { Program } from "../session/launch/program";

function hasTerminal(): boolean {
  try {
    closeSync(openSync("/dev/tty", "r"));
    return true;
  } catch {
    return false;
  }
}

const usesTerminal = () => [0, 1, 2].some((stream) => isatty(stream));

/** Whether this is a job of a terminal's, and is meant to end with it. */
export const isTerminalJob = (): boolean => hasTerminal() && usesTerminal();

/**
 * Calls back on SIGHUP, unless started by `nohup`. Node forgets that its parent ignored the signal,
 * so this goes by nohup's other mark: there is a terminal, and no standard stream is on it.
 */
export function onHangup(callback: () => void): void {
  const isUnderNohup = hasTerminal() && !usesTerminal();
  process.on("SIGHUP", () => isUnderNohup || callback());
}

/** Has Ctrl+Z stop a program that the terminal does not reach, and `fg` or `bg` resume it. */
export function suspendTogether(program: Program): void {
  if (process.platform === "win32") return;
  process.once("SIGTSTP", () => {
    // The system discards SIGTSTP for a group that no shell could resume.
    program.signal("SIGSTOP", true);
    // With no listener left, this returns only when Memstep is resumed.
    process.kill(process.pid, "SIGTSTP");
    suspendTogether(program);
    program.signal("SIGCONT", true);
  });
}
