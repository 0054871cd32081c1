// What the probe saw during a scan: src/probe/memstep_probe/modes/scan. src/analysis/scan draws the verdict.
import type { Place } from "./place";
import type { LineEdit } from "./scanReport";

/** A point for each change of a value: the iterations completed, and the value from then on. */
export type Points = [iteration: number, value: number][];

/** What one line has allocated and is still alive. A block is old once it has outlived the next iteration. */
export interface Levels {
  /** Null for library code that no line of the user's called, and for a whole device. */
  place: Place | null;
  oldBlocks: Points;
  oldBytes: Points;
  allBytes: Points;
}

export interface DeviceEvidence {
  device: string;
  /** False when the allocator gives only its total. */
  listsBlocks: boolean;
  /** What the allocator has, and could still get from the driver. */
  availableBytes: number | null;
  curve: Points;
  /** False when lines were followed only in some iterations. `levels` then has the whole device as one entry. */
  byLine: boolean;
  levels: Levels[];
  /** The running total of what only the collector freed. */
  garbage: Points;
  garbageByLine: { place: Place | null; bytes: number }[];
  /** What each line allocated in an iteration, kept or not. */
  work: { place: Place; bytes: Points }[];
  /** How far above the iteration's start memory stood when its backward pass began. */
  beforeBackward: Points;
  /** What the driver counts on the device beyond the allocator's reserve. */
  outside: Points;
}

/** The live blocks of one holder that one line allocated. */
export interface Share {
  device: string;
  place: Place | null;
  oldBytes: number;
  allBytes: number;
  /** How many different iterations they come from. */
  iterations: number;
  firstIteration: number;
}

export interface FixEvidence {
  kind:
    "item" | "detach" | "detachState" | "clone" | "noGrad" | "createGraph" | "packHook" | "resetAttribute" | "autocast";
  edit: LineEdit | null;
}

export interface HolderEvidence {
  /** The path to the memory. Null for the blocks that no Python object leads to. */
  text: string | null;
  /** The start of `text`, as far as the object that grows. */
  growing: string | null;
  library: string | null;
  through: "graph" | "view" | null;
  keptAt: Place | null;
  /** A line that has not run yet, and that looks set to empty the holder when an epoch ends. */
  resetAt: Place | null;
  /** Whether it lasts from one iteration to the next, or is made from its last value, unlike a batch. */
  carried: boolean;
  /** Without figures, it is known only that there is a bound. */
  bound: ({ reason: string } & ({ entries: number; bytes: number } | { entries: null; bytes: null })) | null;
  fix: FixEvidence | null;
  shares: Share[];
  /** By device: bytes per iteration, from the ages of its blocks at the latest look. */
  rates: Record<string, number>;
}

export interface CycleEvidence {
  text: string;
  toTensor: string;
  keptAt: Place | null;
  library: string | null;
  isAutogradContext: boolean;
}

/** `replaced`: the loop turned out to be a part of the training step, or to contain it. */
export type Ending = "told" | "iterations" | "time" | "programEnded" | "loopEnded" | "replaced";

/** All that is known so far of one loop in one process. */
export interface Evidence {
  /** Counts the loops that the process has watched. */
  watch: number;
  rank: number | null;
  /** Null while the watch goes on. */
  ending: Ending | null;
  loop: Place;
  work: "plain" | "model" | "training";
  /** Whether training may be yet to come. */
  preparing: boolean;
  /** Processor time in the loop, which a busy machine does not lengthen. */
  seconds: number;
  /** The iterations begun. */
  started: number;
  watchedFrom: number;
  /** The end of the warm-up. */
  settledAt: number;
  /** The iterations completed at the latest point. */
  checkedAt: number;
  epochsEnded: number;
  /** The iterations at which the outermost loop went round, the latest few. */
  outerPassEnds: number[];
  validationRan: boolean;
  /** Full collections that the program made itself. */
  programCollections: number;
  /** Resident memory, less CPU tensors. */
  resident: Points;
  devices: DeviceEvidence[];
  /** Devices that the program has started, and whose counters failed. */
  unreadable: string[];
  holders: HolderEvidence[];
  cycle: CycleEvidence | null;
  /** Running sums that keep a graph. */
  accumulators: { text: string; place: Place; fix: FixEvidence | null }[];
}

/** Whether the scan ended while the loop had more to do. */
export function wasCutShort({ ending }: Evidence): boolean {
  return ending === "told" || ending === "time" || ending === "iterations";
}
