import type { Place } from "../model/place";
import type { Entry } from "../model/recording";
import type { ScanReport } from "../model/scanReport";

/** All that the page shows. */
export interface Snapshot {
  /** Differs from run to run, so that the page knows when its remembered zoom and selection no longer apply. */
  id: string;
  entries: Entry[];
  /** The scan that this run repeats, for before and after. */
  previousScan: ScanReport | null;
  /** True when the recording is read from a file, and no program of the editor's makes it. */
  fromFile?: boolean;
  /** How far the program had come at the debugger's latest stop. By default, as far as the timeline goes. */
  iterationAtStop?: number;
}

export type HostMessage = { type: "snapshot"; snapshot: Snapshot } | { type: "entries"; entries: Entry[] };

export const PAGE_ACTIONS = [
  "debugCurrentFile",
  "runAndRecord",
  "stopRecording",
  "scanForLeaks",
  "scanRecordedLoop",
  "scanAgain",
  "cancelScan",
  "clear",
] as const;
export type PageAction = (typeof PAGE_ACTIONS)[number];

/** Places are lines of the text as it ran; the host follows later edits. */
export type PageMessage =
  | { type: "ready" }
  | { type: "reveal"; place: Place }
  | { type: "applyFix"; place: Place }
  | { type: "action"; action: PageAction };
