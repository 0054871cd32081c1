// What a runtime without the probe says at a stop, beside its levels, for a verdict on growth.
import type { Place } from "./place";

/** The live memory that one of the program's variables reaches. */
export interface Holder {
  device: string;
  name: string;
  bytes: number;
  /** The only line that puts anything in the variable, where there is just one. */
  storedAt: Place | null;
}

export interface GrowthEvidence {
  /** Whether the levels count garbage. With `collected` they do, and the collector has run since the last stop. */
  garbage: "excluded" | "included" | "collected";
  /** The largest. */
  holders?: Holder[];
}
