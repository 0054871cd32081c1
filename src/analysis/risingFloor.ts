import type { Timeline } from "../model/run";
import { lowest, risesEvenly, thirds } from "./scan/trend";
import type { Points } from "../model/scanEvidence";

const LEAST_ITERATIONS = 30;
const WARM_UP_ITERATIONS = 3;

/** A reason to scan, and no verdict: a buffer that is still filling looks the same. */
export interface RisingFloor {
  device: string;
  rank?: number;
  bytesPerIteration: number;
  /** Where the peak would reach the device's capacity, when that is known. */
  outOfMemoryIteration: number | null;
}

export function risingFloor({ device, rank, capacityBytes, points }: Timeline): RisingFloor | null {
  const floors: Points = points.flatMap((point) =>
    point.floorBytes === null ? [] : [[point.iteration, point.floorBytes]],
  );
  const from = floors.find(([iteration]) => iteration >= WARM_UP_ITERATIONS)?.[0] ?? Infinity;
  const [to, floorNow] = floors.at(-1) ?? [0, 0];
  if (to - from < LEAST_ITERATIONS) return null;
  const parts = thirds(floors, { from, to });
  const [first, last] = [lowest(parts[0]), lowest(parts[2])];
  const hasLevelledOff = floorNow <= last[1];
  if (
    hasLevelledOff ||
    !risesEvenly(
      parts.map((part) => lowest(part)[1]),
      1,
    )
  )
    return null;
  const bytesPerIteration = (last[1] - first[1]) / (last[0] - first[0]);
  const peak = Math.max(...points.map((point) => point.peakBytes));
  const outOfMemoryIteration =
    capacityBytes && to + Math.max(0, Math.floor((capacityBytes - peak) / bytesPerIteration));
  return { device, rank, bytesPerIteration, outOfMemoryIteration };
}
