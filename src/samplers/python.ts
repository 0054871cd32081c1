import type { ScanOptions } from "../model/scanReport";
import type { TypedSize } from "../model/typedSize";
import type { Sampler, StopReadings } from "./sampler";

/** The probe's side of a debug session: src/probe/memstep_probe/debugger/session.py. */
const PROBE_SESSION = "__import__('sys').modules['memstep_probe.start'].debug_session";

export const pythonSampler: Sampler = {
  async sample(evaluate) {
    return JSON.parse(await evaluate(`${PROBE_SESSION}.sample()`)) as StopReadings;
  },
};

export type ProbeCommand =
  { scan: ScanOptions } | { memoryLimits: Record<string, TypedSize> } | { runUntil: "growth" | "iteration" };

/** In hex, no path in the command can be read as code. */
export function commandExpression(command: ProbeCommand): string {
  return `${PROBE_SESSION}.command('${Buffer.from(JSON.stringify(command)).toString("hex")}')`;
}
