import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { delimiter, dirname } from "node:path";
import type { Launch } from "../../model/launch";
import type { ProbeRecord } from "../../model/probeRecords";
import { UserError } from "../../model/userError";
import { ProbeFolder } from "../probeFolder";
import { splitWords } from "./commandLine";
import { pathVariable } from "./interpreter";
import { atMost, signalGroup } from "./processes";
import type { ResolvedLaunch } from "./resolveLaunch";

const GRACE_MS = 5000;

export type Output = "inherit" | ((text: string) => void);

export interface Exit {
  /** As a shell gives it: 128 and the number for a signal. */
  code: number;
  signal: NodeJS.Signals | null;
}

export interface ProgramOptions {
  distDir: string;
  launch: Launch;
  resolved: ResolvedLaunch;
  probeSettings: object;
  output: Output;
  onRecord(record: ProbeRecord, pid: number): void;
}

/** A program that runs with the probe and without a debugger. */
export interface Program {
  folder: ProbeFolder;
  /** Resolves once every record has been delivered, and nothing of the program is left. */
  exited: Promise<Exit>;
  signal(name: NodeJS.Signals, toGroup: boolean): void;
  /** Interrupts it, so that its `finally` blocks run, and kills it if that does not end it. */
  end(): Promise<void>;
}

function commandLine(launch: Launch, { python, program }: ResolvedLaunch): string[] {
  const args = typeof launch.args === "string" ? splitWords(launch.args) : (launch.args ?? []);
  return [...(launch.command ?? [...python, ...(program ? [program] : ["-m", launch.module ?? ""])]), ...args];
}

export async function startProgram(options: ProgramOptions): Promise<Program> {
  const { distDir, launch, resolved, output } = options;
  const [command = "", ...args] = commandLine(launch, resolved);
  const folder = new ProbeFolder((record, pid) => options.onRecord(record, pid));
  const env = { ...resolved.env, ...folder.environment(distDir, launch, resolved, options.probeSettings) };
  if (launch.command && launch.python)
    env[pathVariable(env)] = dirname(resolved.python[0]) + delimiter + env[pathVariable(env)];
  if (output !== "inherit") env.PYTHONUNBUFFERED ??= "1";
  // In a group of its own, Ctrl+C reaches only Memstep, which can then end it between iterations.
  const child = spawn(command, args, {
    cwd: resolved.cwd,
    env,
    stdio: output === "inherit" ? "inherit" : ["ignore", "pipe", "pipe"],
    detached: process.platform !== "win32",
  });
  if (child.pid) folder.watchdog.guard(child.pid);
  try {
    await once(child, "spawn");
  } catch (error) {
    folder.close();
    throw new UserError(`${command} could not be started (${(error as Error).message}). Check its name, and PATH.`);
  }
  if (output !== "inherit")
    for (const stream of [child.stdout, child.stderr]) stream?.setEncoding("utf8").on("data", output);

  const pid = child.pid ?? NaN;
  const closed = once(child, "close");
  let running = true;
  const exited = once(child, "exit").then(async (args): Promise<Exit> => {
    const [code, signal] = args as [number | null, NodeJS.Signals | null];
    running = false;
    if (signal) signalGroup(pid, "SIGKILL"); // Its workers would wait for it for ever.
    await atMost(500, closed);
    folder.close();
    return { code: code ?? 128 + (signal ? constants.signals[signal] : 0), signal };
  });
  return {
    folder,
    exited,
    signal: (name, toGroup) => void (running && (toGroup ? signalGroup(pid, name) : child.kill(name))),
    async end() {
      if (running) signalGroup(pid, "SIGINT");
      await atMost(GRACE_MS, exited);
      if (running) signalGroup(pid, "SIGKILL");
      await exited;
    },
  };
}
