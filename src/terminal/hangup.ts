import { closeSync, openSync } from "node:fs";
import { isatty } from "node:tty";

function hasTerminal(): boolean {
  try {
    closeSync(openSync("/dev/tty", "r"));
    return true;
  } catch {
    return false;
  }
}

/**
 * Calls back on SIGHUP, unless started by `nohup`. Node forgets that its parent ignored the signal,
 * so this goes by nohup's other mark: there is a terminal, and no standard stream is on it.
 */
export function onHangup(callback: () => void): void {
  const isUnderNohup = ![0, 1, 2].some((stream) => isatty(stream)) && hasTerminal();
  process.on("SIGHUP", () => isUnderNohup || callback());
}
