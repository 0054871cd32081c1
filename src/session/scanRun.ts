import type { Launch } from "../model/launch";
import { FORMAT_VERSION } from "../model/recording";
import type { ScanOptions, ScanReport } from "../model/scanReport";
import { atMost, onAbort } from "./launch/processes";
import { startProgram, type Exit, type Output } from "./launch/program";
import { resolveLaunch } from "./launch/resolveLaunch";
import type { Recorder } from "./recorder";
import { RunEntries } from "./runEntries";
import { probeScanOptions, ScanMonitor } from "./scanMonitor";
import { checkPlace, Sources } from "./sources";

/** How long a program may take over its `finally` blocks, atexit and threads before it is interrupted. */
const SHUTDOWN_MS = 30_000;

export interface ScanRunOptions {
  distDir: string;
  launch: Launch;
  options: ScanOptions;
  recorder: Recorder;
  output: Output;
  /** Ends the scan between iterations, or at once when no loop has begun. */
  signal: AbortSignal;
  /** Ends the program wherever it is. */
  stopProgram?: AbortSignal;
}

function failureOf({ code, signal }: Exit): string | null {
  return signal ? `was ended by ${signal}` : code ? `exited with code ${code}` : null;
}

/** Runs the program without a debugger and scans it. With `keepRunning`, resolves while the program runs on. */
export async function runScan(run: ScanRunOptions): Promise<{ report: ScanReport; exited: Promise<Exit> }> {
  const { distDir, launch, options, recorder, output } = run;
  if (options.loop) checkPlace(options.loop, "The loop");
  const resolved = await resolveLaunch(launch);
  recorder.add({ type: "start", version: FORMAT_VERSION, kind: "scan", program: resolved.title });
  const sources = new Sources(recorder);
  const entries = new RunEntries(recorder, sources);
  const monitor = new ScanMonitor(options, recorder, sources, () => program.folder.tell("stop"));
  const program = await startProgram({
    distDir,
    launch: { ...launch, include: [...(launch.include ?? []), ...(options.loop ? [options.loop.file] : [])] },
    resolved,
    output,
    probeSettings: { mode: "scan", scan: probeScanOptions(options) },
    onRecord(record, pid) {
      sources.onRecord(record);
      if (record.type === "caughtOutOfMemory") entries.onRecord(record, pid);
      monitor.onRecord(record, pid);
    },
  });

  let endedByUs = false;
  const end = () => {
    endedByUs = true;
    return program.end();
  };
  onAbort(run.signal, () => {
    monitor.cancel();
    if (!monitor.isWatching) void end();
  });
  onAbort(run.stopProgram, () => {
    monitor.cancel();
    void end();
  });

  let exit = await Promise.race([program.exited, monitor.concluded]);
  if (!exit && !options.keepRunning) {
    await atMost(SHUTDOWN_MS, program.exited);
    await end();
  }
  if (endedByUs) exit = undefined;
  const report = monitor.finish(exit ? failureOf(exit) : null);
  recorder.add({ type: "end" });
  return { report, exited: program.exited };
}
