import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /** Where sessions are not listed, the group stands in. */
  session: number;
  state: "busy" | "waiting" | "stopped" | "dead";
  /** Tells a process from a later one with the same id. */
  started: string;
}

const STATES: Record<string, ProcessRow["state"]> = {
  R: "busy",
  D: "busy",
  U: "busy",
  T: "stopped",
  t: "stopped",
  Z: "dead",
  X: "dead",
};
const stateOf = (letters = "") => STATES[letters.charAt(0)] ?? "waiting";

function readProc(pid: number | string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "latin1");
  } catch {
    return ""; // It has ended, or is another user's, or this is not Linux.
  }
}

function rowFromProc(pid: string): ProcessRow[] {
  const stat = readProc(pid, "stat");
  if (!stat) return [];
  // The command's name comes first, in brackets, and may hold anything.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const [parent = 0, group = 0, session = 0] = fields.slice(1, 4).map(Number);
  return [{ pid: Number(pid), parent, group, session, state: stateOf(fields[0]), started: fields[19] ?? "" }];
}

export function tableFromPs(): ProcessRow[] {
  const columns = ["pid", "ppid", "pgid", "stat", "lstart"].flatMap((name) => ["-o", `${name}=`]);
  const { stdout, error } = spawnSync("ps", ["-A", ...columns], { encoding: "utf8", maxBuffer: Infinity });
  return [...(error ? "" : stdout).matchAll(/^ *(\d+) +(\d+) +(\d+) +(\S+) +(.*)$/gm)].map((match) => {
    const [pid = 0, parent = 0, group = 0] = match.slice(1, 4).map(Number);
    return { pid, parent, group, session: group, state: stateOf(match[4]), started: match[5]?.trim() ?? "" };
  });
}

/** Every process of this machine. Empty where they cannot be listed, as on Windows. */
export function processTable(): ProcessRow[] {
  if (process.platform === "win32") return [];
  if (process.platform !== "linux") return tableFromPs();
  return readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) ? rowFromProc(name) : []));
}

export function commandOf(pid: number): string {
  if (process.platform === "linux") return readProc(pid, "cmdline").replaceAll("\0", " ");
  const { stdout, error } = spawnSync("ps", ["-ww", "-o", "command=", "-p", String(pid)], { encoding: "utf8" });
  return error ? "" : stdout;
}

/** A variable as it was when the process started. Known on Linux only. */
export function variableOf(pid: number, name: string): string | undefined {
  const entries = readProc(pid, "environ").split("\0");
  return entries.find((entry) => entry.startsWith(`${name}=`))?.slice(name.length + 1);
}
