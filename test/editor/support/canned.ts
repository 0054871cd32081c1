// Recordings made up for tests of the display. None of them is a measurement.
import type { Place } from "../../../src/model/place";
import { applyEntry, emptyRecording, FORMAT_VERSION } from "../../../src/model/recording";
import type { DeviceSample, Entry, Recording, RecordingKind, Sample } from "../../../src/model/recording";
import type { LineTotal, Mark, Timeline } from "../../../src/model/run";
import type { Finding, ScanReport } from "../../../src/model/scanReport";

export const MIB = 2 ** 20;
export const FILE = "/project/train.py";
export const SOURCE: Entry = {
  type: "source",
  file: FILE,
  text: "for batch in data:\n    error = f(batch)\n    total += error",
};

export function at(line: number): Place {
  return { file: FILE, line };
}

export function start(kind: RecordingKind = "steps", program = FILE): Entry {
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

export function total(line: number, rest: Partial<LineTotal> = {}): LineTotal {
  const bytes = { netBytes: 20 * MIB, ownBytes: 20 * MIB, largestBytes: 2 * MIB, peakBytes: null };
  const made = { ...at(line), device: "cuda:0", hits: 10, ...bytes, sampled: false, ...rest };
  return { typicalBytes: Math.round(made.netBytes / made.hits), ...made };
}

export interface TimelineShape extends Partial<Timeline> {
  count: number;
  iterationsPerPoint?: number;
  risePerIteration?: number;
}

/** A floor that starts at 100 MiB, with peaks 50 MiB above it, and a point every half second. */
export function timeline({ count, iterationsPerPoint = 1, risePerIteration = 0, ...rest }: TimelineShape): Entry {
  const points = Array.from({ length: count }, (_, index) => {
    const iteration = (index + 1) * iterationsPerPoint;
    const floorBytes = 100 * MIB + iteration * risePerIteration;
    const levels = { allocatedBytes: floorBytes, floorBytes, peakBytes: floorBytes + 50 * MIB };
    return { iteration, seconds: (index + 1) / 2, ...levels, reservedBytes: floorBytes + 80 * MIB };
  });
  return { type: "timeline", timeline: { device: "cuda:0", capacityBytes: null, points, ...rest } };
}

export function mark(kind: Mark["kind"], iteration: number): Entry {
  return { type: "mark", mark: { kind, iteration, seconds: iteration / 2, label: `A ${kind}` } };
}

export function detail(iteration: number): Entry {
  const steps = [100, 150, 102].map((mib, index) => ({ ...at(index + 1), allocatedBytes: mib * MIB }));
  return { type: "iterationDetail", detail: { iteration, device: "cuda:0", startBytes: 100 * MIB, steps } };
}

export function recordingOf(...entries: Entry[]): Recording {
  const recording = emptyRecording();
  for (const entry of entries) applyEntry(recording, entry);
  return recording;
}

export function sampled(...samples: Sample[]): Entry[] {
  return samples.map((sample) => ({ type: "sample", sample }));
}
