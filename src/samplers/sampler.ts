import type { GrowthEvidence } from "../model/growthEvidence";
import type { Place } from "../model/place";
import type { Reading } from "../model/probeRecords";
import type { Entry } from "../model/recording";

/** One device, from a runtime that knows only its present level. Its change counts from the previous sample. */
export interface Level {
  device: string;
  allocatedBytes: number;
  garbageBytes?: number;
  /** Whether the device held nothing before it was first reported. If not, the line before has no figure for it. */
  beganEmpty?: boolean;
}

/** The execution that set off a memory breakpoint. */
export interface Culprit {
  place: Place;
  ended: boolean;
  brief: string;
  /** By device. The rise is null where it is unknown. */
  changes: Record<string, [deltaBytes: number, riseBytes: number | null]>;
}

export interface StopReadings {
  devices: (Reading | Level)[];
  /** Taken as the stepped function returned into a library, which then ran on until this stop. */
  atReturn?: Reading[] | null;
  /** Set when Memstep itself stopped the program. With `ranNothing`, only the line that is shown has moved. */
  cause?: { reason: string; description?: string; ranNothing?: boolean; culprit?: Culprit } | null;
  /** Set when the adapter's step went on through more lines than the one at which it began. */
  ranSeveralLines?: boolean;
  /** The devices whose count began in mid-run, so that their levels leave out what was allocated before. */
  relativeDevices?: string[];
  /** Asks for a verdict on growth from the stops at one line. Python has its scan instead. */
  growth?: GrowthEvidence;
  /** Recorded after the sample: notices, or an out-of-memory error. */
  entries?: Entry[];
}

/** Evaluates an expression in the stopped program. Rejects when the program does, or may have moved on meanwhile. */
export type Evaluate = (expression: string) => Promise<string>;

export interface StopFacts {
  /** The adapter's text for the error, when one stopped the program. */
  exception: string | null;
  /** The frames that have a source file, innermost first. */
  stack: Place[];
  /** The line that ran since the previous sample, when nothing else did. */
  ran: Place | null;
  /** The program's process, where the adapter has named it. */
  pid: number | null;
}

/** How to read one runtime's memory at a stop. One serves one session, so it may keep state. */
export interface Sampler {
  /** For adapters that evaluate only in a frame. Otherwise none is named, since debugpy would pin its variables. */
  readonly inFrame?: boolean;
  /** For adapters that keep a step which arrives while the program runs, and take it at the next stop. */
  readonly queuesSteps?: boolean;
  sample(evaluate: Evaluate, stop: Promise<StopFacts>): Promise<StopReadings>;
}

export const notice = (message: string): Entry => ({ type: "notice", message });

/** In hex, no path or source text can be read as code. */
export const hex = (text: string): string => Buffer.from(text).toString("hex");
