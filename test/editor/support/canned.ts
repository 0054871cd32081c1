// Recordings made up for tests of the display. None of them is a measurement.
import type { Place } from "../../../src/model/place";
import { FORMAT_VERSION, type DeviceSample, type Entry, type Sample } from "../../../src/model/recording";
import type { Finding, ScanReport } from "../../../src/model/scanReport";

export const MIB = 2 ** 20;
export const FILE = "/project/train.py";

export function at(line: number): Place {
  return { file: FILE, line };
}

export function start(kind: "steps" | "scan" = "steps", program = FILE): Entry {
  return { type: "start", version: FORMAT_VERSION, kind, program };
}

export function reading(deltaBytes: number, rest: Partial<DeviceSample> = {}): DeviceSample {
  const unremarkable = { reservedBytes: null, peakBytes: null, collectedBytes: 0, debuggerBytes: 0 };
  return { device: "cuda:0", allocatedBytes: 500 * MIB, deltaBytes, ...unremarkable, ...rest };
}

export function stepOver(id: number, line: number, ...devices: DeviceSample[]): Sample {
  return { id, reason: "step", stoppedAt: at(line + 1), span: { kind: "line", place: at(line) }, devices };
}

export function runOn(id: number, from: number, to: number, ...devices: DeviceSample[]): Sample {
  return { id, reason: "breakpoint", stoppedAt: at(to), span: { kind: "range", from: at(from) }, devices };
}

export function leak(rest: Partial<Finding> = {}): Finding {
  return {
    kind: "leak",
    device: "cuda:0",
    bytesPerIteration: 2 * MIB,
    allocatedAt: [{ ...at(2), bytesPerIteration: 2 * MIB }],
    keptAt: at(3),
    holder: "total.grad_fn",
    chain: ["total.grad_fn", "the autograd graph of every earlier iteration"],
    library: null,
    fix: { advice: "Add a number.", edit: { ...at(3), before: "total += error", after: "total += error.item()" } },
    iterationsToOutOfMemory: null,
    ...rest,
  };
}

export function report(rest: Partial<ScanReport> = {}): ScanReport {
  const points = [1, 2, 3].map((iteration) => ({ iteration, allocatedBytes: iteration * 2 * MIB }));
  return {
    verdict: "leak",
    provisional: false,
    loop: at(1),
    iterations: 3,
    findings: [leak()],
    notes: [],
    oom: null,
    curves: [{ device: "cuda:0", points }],
    epochsEnded: 0,
    validationRan: false,
    summary: "Watched 3 iterations.",
    ...rest,
  };
}
