import type { Place } from "./place";

export type Verdict = "leak" | "cycle" | "clean" | "inconclusive" | "oom";

/** Replaces one whole line. It applies only while the line still reads `before`. */
export interface LineEdit extends Place {
  before: string;
  after: string;
}

export interface Fix {
  /** One sentence, which also titles the quick fix. */
  advice: string;
  /** Null where no edit is known to be safe. */
  edit: LineEdit | null;
}

export interface Finding {
  kind: "leak" | "cycle";
  device: string;
  bytesPerIteration: number;
  /** Largest first. */
  allocatedAt: (Place & { bytesPerIteration: number })[];
  keptAt: Place | null;
  /** As the user would write it: `trainer.history[*]['loss'].grad_fn`. Null when no Python object holds it. */
  holder: string | null;
  /** From the user's name, through the object that grows, to the memory; in words where there is no name. */
  chain: string[];
  /** The installed package that owns the growing object. */
  library: string | null;
  fix: Fix | null;
  /** Iterations until the device is full at this rate, where its capacity is known. */
  iterationsToOutOfMemory: number | null;
  /** The process's rank, when a launcher gave it one. */
  rank?: number;
}

/** Something that looks like a leak and is none, or that lies outside tensor memory. */
export interface Note extends Partial<Place> {
  kind: "plateau" | "workload" | "outside";
  message: string;
  levelsOffAtBytes?: number;
  fix?: Fix;
  rank?: number;
}

export interface OutOfMemory extends Place {
  device: string;
  rank?: number;
  requestedBytes: number | null;
  allocatedBytes: number;
  largest: { bytes: number; holder: string | null; allocatedAt: Place | null }[];
}

/** Allocated bytes at the same point of successive iterations. */
export interface Curve {
  device: string;
  points: { iteration: number; allocatedBytes: number }[];
}

export interface ScanReport {
  verdict: Verdict;
  /** True while the scan goes on, so that the verdict may still change. */
  provisional: boolean;
  loop: Place | null;
  iterations: number;
  /** Largest first. */
  findings: Finding[];
  notes: Note[];
  oom: OutOfMemory | null;
  curves: Curve[];
  epochsEnded: number;
  validationRan: boolean;
  /** What the scan saw and why it ended, in a sentence or two. For `inconclusive`, also what to do. */
  summary: string;
}

export interface ScanProgress {
  phase: "starting" | "preparing" | "watching" | "ending";
  /** For a progress bar: `Watching the loop at train.py:21: 40 iterations`. */
  message: string;
}

export interface ScanOptions {
  /** The loop to watch. Without it the scan finds the training loop. */
  loop?: Place;
  /** Iterations to leave out as warm-up. */
  skip?: number;
  /** Ends the scan after this many watched iterations. */
  iterations?: number;
  /** The budget for looping; start-up does not count. 60 by default. */
  maxSeconds?: number;
  /** Watches until the program ends, whatever has been seen. */
  toEnd?: boolean;
  /** Lets the program run on after the scan. */
  keepRunning?: boolean;
}
