import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ScanOptions } from "../model/scanReport";
import type { TypedSize } from "../model/typedSize";
import { hex, type Sampler, type StopReadings } from "./sampler";

/** src/probe/memstep_probe/start.py, which holds the probe's side of a debug session, or starts it late. */
const PROBE = "__import__('sys').modules['memstep_probe.start']";
const PROBE_SESSION = `${PROBE}.debug_session`;

export const pythonSampler: Sampler = {
  async sample(evaluate) {
    return JSON.parse(await evaluate(`${PROBE_SESSION}.sample()`)) as StopReadings;
  },
};

export type RunUntil = "growth" | "iteration" | "peak";
export type Question = { inventory: null } | { holders: number } | { mark: null };
export type ProbeCommand =
  Question | { scan: ScanOptions } | { memoryLimits: Record<string, TypedSize> } | { runUntil: RunUntil };

export function commandExpression(command: ProbeCommand): string {
  return `${PROBE_SESSION}.command('${hex(JSON.stringify(command))}')`;
}

/** Carries the whole probe, since the process may be on another machine. It may be evaluated more than once. */
export function lateStartExpression(distDir: string): string {
  const loader = `${readFileSync(join(distDir, "probe/late_loader.py"), "utf8")}\nload(archive)`;
  const archive = readFileSync(join(distDir, "memstep.pyz"), "base64");
  return `exec(bytes.fromhex('${hex(loader)}'), {'__name__': 'memstep_probe_loader', 'archive': '${archive}'})`;
}

export function lateQuestionExpression(question: Question): string {
  return `${PROBE}.late_command('${hex(JSON.stringify(question))}')`;
}

/** For a Python that another debugger started. It loads the probe at the first stop. */
export function latePythonSampler(distDir: string): Sampler {
  let isLoaded = false;
  return {
    async sample(evaluate) {
      if (!isLoaded) await evaluate(lateStartExpression(distDir));
      isLoaded = true;
      return JSON.parse(await evaluate(`${PROBE}.late_probe().sample()`)) as StopReadings;
    },
  };
}
