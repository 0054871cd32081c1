// What the probe writes. It ships with this code, so unlike a recording this format has no version.
import type { Evidence } from "./scanEvidence";
import type { OutOfMemory } from "./scanReport";

/** One device, as the program reports it at a stop. */
export interface Reading {
  device: string;
  allocatedBytes: number;
  reservedBytes: number | null;
  /** `allocatedBytes` at the moment at which the program last resumed. */
  resumedAtBytes: number;
  peakBytes: number | null;
  collectedBytes: number;
}

export type ProbeRecord =
  | { type: "source"; file: string; text: string }
  | { type: "notice"; message: string }
  | ({ type: "evidence" } & Evidence)
  | { type: "outOfMemory"; oom: OutOfMemory }
  /** A step ran the program's last line. */
  | { type: "exit"; devices: Reading[] };
