import type { Place } from "./place";

/** A limit that a run has passed. */
export interface Breach {
  /** Growth is in bytes per iteration. */
  kind: "peak" | "growth";
  device: string;
  rank?: number;
  limitBytes: number;
  actualBytes: number;
  /** The line that is most to blame, where the recording shows one. */
  place: Place | null;
  message: string;
}
