// What one step showed of each module. The probe's side is src/probe/memstep_probe/frameworks/torch/modules.
import type { OnDevice } from "./device";
import { ROLES } from "./inventory";
import type { Place } from "./place";

/** `temporaries` were made in the step and have no other role. `other` is older, or is the allocator's rounding. */
export const PEAK_ROLES = [...ROLES, "temporaries"] as const;
export type PeakRole = (typeof PEAK_ROLES)[number];
export type PeakShares = Partial<Record<PeakRole, number>>;

export const PHASES = ["forward", "backward", "update"] as const;
export type Phase = (typeof PHASES)[number];

/** Every figure includes the module's children. */
export interface ModuleFigures {
  /** As `named_modules()` gives it, so a lone model's is empty. With several, each starts with its variable. */
  name: string;
  /** Its class's name. */
  type: string;
  /** An index into the same list, and lower than its own. */
  parent: number | null;
  /** Its `forward`, or for one of PyTorch's own layers the line that calls it. */
  place: Place | null;
  parameterBytes: number;
  /** What its operations were the first to keep for backward. Null inside compiled code. */
  savedBytes: number | null;
  /** The highest rise above the start of one of its calls. Null when no call was seen. */
  peakBytes: number | null;
  /** Its part of the step's peak. */
  atPeak: PeakShares;
}

/** The fullest of the steps that were measured, on one device. */
export interface ModuleMemory extends OnDevice {
  /** False for a forward pass with no backward pass. */
  trains: boolean;
  peakBytes: number;
  /** When the peak came. Null between phases, or where that is unknown. */
  phase: Phase | null;
  /** With what is saved outside every module, as by a loss function. */
  savedBytes: number;
  /** They sum to `peakBytes`. */
  atPeak: PeakShares;
  modules: ModuleFigures[];
  /** What could not be known, and why, in whole sentences. */
  missing: string[];
}

export function sumShares(shares: PeakShares): number {
  return PEAK_ROLES.reduce((sum, role) => sum + (shares[role] ?? 0), 0);
}
