// Why a program ended, from its exit and the notes that the probe of each of its processes leaves.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { placeOf, type Failure } from "../model/failure";
import { samePlace, type Place } from "../model/place";
import type { ProbeRecord } from "../model/probeRecords";

const MAX_CALLERS = 4;
const MAX_OTHER_PROCESSES = 3;
/** By the words with which faulthandler names them. */
const FAULTS: Record<string, NodeJS.Signals> = {
  "Segmentation fault": "SIGSEGV",
  Aborted: "SIGABRT",
  "Bus error": "SIGBUS",
  "Illegal instruction": "SIGILL",
  "Floating point exception": "SIGFPE",
  "Floating-point exception": "SIGFPE",
};
const SIGNAL_MESSAGES: Partial<Record<string, string>> = {
  SIGSEGV: "Segmentation fault",
  SIGABRT: "Aborted",
  SIGBUS: "Bus error",
  SIGILL: "Illegal instruction",
  SIGFPE: "Arithmetic fault",
  SIGKILL: "Killed",
  SIGTERM: "Terminated",
  SIGHUP: "Hangup",
  SIGINT: "Interrupted",
};

export interface ExitStatus {
  /** As a shell gives it: 128 and the number for a signal. */
  code: number;
  signal: NodeJS.Signals | null;
}

/** What src/probe/memstep_probe/runtime/failures/ending.py writes, a few fields a line. */
interface Notes {
  rank?: number | null;
  /** As faulthandler prints it, and its path. */
  ownFile?: [string, string];
  failure?: Failure;
  /** In seconds. */
  time?: number;
  /** For a call of `sys.exit`, which the program may have caught. */
  ifExitCode?: number;
  /** A launcher's error tells of a process that a signal has killed. */
  killedWorker?: { pid: number; rank: number; signal: number } | null;
}

type Ending = Notes & { pid: number; failure: Failure; time: number };

function bareFailure(kind: Failure["kind"], type: string, message: string, places: Place[] = []): Failure {
  const [place = { file: null, line: null }, ...callers] = places;
  return { kind, type, message, ...place, callers: callers.slice(0, MAX_CALLERS), related: [] };
}

function signalFailure(name: string, places?: Place[]): Failure {
  return bareFailure(name === "SIGINT" ? "interrupt" : "signal", name, SIGNAL_MESSAGES[name] ?? "", places);
}

function signalName(number: number): string {
  return Object.entries(constants.signals).find(([, each]) => each === number)?.[0] ?? `signal ${number}`;
}

function parseNotes(line: string): Notes {
  try {
    return JSON.parse(line) as Notes;
  } catch {
    return {}; // A full disk cuts a note short.
  }
}

function faultIn(text: string, notes: Notes[]): Failure | undefined {
  const signal = FAULTS[/^Fatal Python error: (.*)$/m.exec(text)?.[1] ?? ""];
  if (!signal) return undefined;
  const ownFiles = new Map(notes.flatMap(({ ownFile }) => (ownFile ? [ownFile] : [])));
  const places = [...text.matchAll(/^ {2}File "(.*)", line ([1-9]\d*) in /gm)].flatMap(([, name = "", line]) => {
    const file = ownFiles.get(name);
    return file ? [{ file, line: Number(line) }] : [];
  });
  const rank = notes[0]?.rank ?? undefined;
  return { ...signalFailure(signal, places), ...(rank !== undefined && { rank }) };
}

function readEnding(folder: string, name: string): Ending[] {
  const path = join(folder, name);
  const text = readFileSync(path, "utf8");
  const notes = text.split("\n").flatMap((line) => (line.startsWith("{") ? parseNotes(line) : []));
  const pid = parseInt(name);
  // An error comes first: a process that has one may go on to crash as it shuts down.
  const noted = notes.findLast(({ failure }) => failure);
  if (noted) return [{ ...noted, pid } as Ending];
  const failure = faultIn(text, notes);
  return failure ? [{ pid, failure, time: statSync(path).mtimeMs / 1000 }] : [];
}

/** Earliest first. */
function readEndings(folder: string): Ending[] {
  const orNone = <T>(read: () => T[]): T[] => {
    try {
      return read();
    } catch {
      return []; // A process that ends well removes its file, and a program may empty the temporary folder.
    }
  };
  return orNone(() => readdirSync(folder))
    .flatMap((name) => orNone(() => readEnding(folder, name)))
    .sort((a, b) => a.time - b.time);
}

/** The ending of a worker that the launcher saw killed, which may have had no time to leave a note. */
function killedWorkerOf(endings: Ending[]): Ending | undefined {
  const killed = endings.find(({ killedWorker }) => killedWorker)?.killedWorker;
  if (!killed) return undefined;
  const { pid, rank, signal } = killed;
  const failure = endings.find((each) => each.pid === pid)?.failure ?? signalFailure(signalName(signal));
  return { pid, failure: { rank, ...failure }, time: 0 };
}

/** A launcher only repeats a worker's error, and ranks often fail alike. */
function addsTo(cause: Failure, { failure, killedWorker }: Ending): boolean {
  return !killedWorker && failure.file !== null && !samePlace(placeOf(failure), placeOf(cause));
}

/** Tells what ended a program of any number of processes. */
export class Endings {
  /** The processes in which a loop was followed. The others are launchers and helpers, as a rule. */
  private readonly looping = new Set<number>();
  /** A first process that is not among these is a shell, or another such command. */
  private readonly probed = new Set<number | undefined>();

  onRecord({ type }: ProbeRecord, pid: number): void {
    this.probed.add(pid);
    if (type === "loop" || type === "evidence") this.looping.add(pid);
  }

  /** Null for a program that ran to its end. Without `exit`, the debugger holds the program. */
  failure(folder: string, firstPid: number | undefined, exit?: ExitStatus): Failure | null {
    const endings = readEndings(join(folder, "endings")).filter(
      ({ ifExitCode, failure }) =>
        ifExitCode === undefined || ifExitCode === exit?.code || (!!exit?.code && failure.rank !== undefined),
    );
    const cause = this.cause(endings, firstPid, exit);
    const failure = cause?.failure ?? (exit && exitFailure(exit));
    if (!failure) return null;
    const others = endings
      .filter((each) => each.pid !== cause?.pid && addsTo(failure, each) && this.isTheProgram(each, firstPid))
      .slice(0, MAX_OTHER_PROCESSES)
      .map(({ failure: { type, message, file, line, rank } }) => ({
        relation: "process" as const,
        ...{ type, message, file, line, ...(rank !== undefined && { rank }) },
      }));
    return { ...failure, related: [...failure.related, ...others], ...(exit && { exitCode: exit.code }) };
  }

  private isTheProgram({ pid, failure }: Ending, firstPid: number | undefined): boolean {
    return pid === firstPid || this.looping.has(pid) || (failure.rank !== undefined && failure.file !== null);
  }

  private cause(endings: Ending[], firstPid: number | undefined, exit?: ExitStatus): Ending | undefined {
    const first = endings.find(({ pid }) => pid === firstPid);
    if (!exit || exit.signal) return first;
    // A shell's script that failed before its loop. Its `python -c` has no file, and may only have been a test.
    const isShellOfNoLoop = !this.probed.has(firstPid) && this.looping.size === 0;
    const early = isShellOfNoLoop
      ? endings.findLast(({ failure }) => failure.file !== null || exit.code === 1)
      : undefined;
    // A pipe into `tee` hides the code, and so does a parent that only joins its workers.
    if (exit.code === 0) return endings.find((each) => each === first || this.looping.has(each.pid)) ?? early;
    // One rank's error is followed by the others', which have lost their peer, and then by the launcher's.
    return killedWorkerOf(endings) ?? endings.find((each) => this.isTheProgram(each, firstPid)) ?? early;
  }
}

function exitFailure({ code, signal }: ExitStatus): Failure | null {
  return signal ? signalFailure(signal) : code ? bareFailure("exit", "SystemExit", "") : null;
}
