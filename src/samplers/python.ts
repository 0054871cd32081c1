import type { Sampler, StopReadings } from "./sampler";

/** The probe's side of a debug session: src/probe/memstep_probe/debugger/session.py. */
const PROBE_SESSION = "__import__('sys').modules['memstep_probe.start'].debug_session";

export const pythonSampler: Sampler = {
  async sample(evaluate) {
    return JSON.parse(await evaluate(`${PROBE_SESSION}.sample()`)) as StopReadings;
  },
};

/** In hex, no path in the options can be read as code. */
export function startScanExpression(options: object): string {
  return `${PROBE_SESSION}.start_scan('${Buffer.from(JSON.stringify(options)).toString("hex")}')`;
}
