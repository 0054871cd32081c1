import type { Timeline } from "../model/run";
import type { Points } from "../model/scanEvidence";
import { floorRise, lowest, thirds } from "./scan/trend";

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
  const bytesPerIteration = floorRise(floors, { from, to }, 1);
  const hasLevelledOff = floorNow <= lowest(thirds(floors, { from, to })[2])[1];
  if (!bytesPerIteration || hasLevelledOff) return null;
  const peak = Math.max(...points.map((point) => point.peakBytes));
  const outOfMemoryIteration =
    capacityBytes && to + Math.max(0, Math.floor((capacityBytes - peak) / bytesPerIteration));
  return { device, rank, bytesPerIteration, outOfMemoryIteration };
}
