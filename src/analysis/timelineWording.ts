import { deviceLabel } from "../model/device";
import type { Recording } from "../model/recording";
import { risingFloor } from "./risingFloor";
import { formatBytes, formatCount } from "./sizes";

/** `4.5 s`, `3:20`, `1:02:03` */
export function formatSeconds(seconds: number): string {
  if (seconds < 60) return `${Number(seconds.toFixed(2))} s`;
  const whole = Math.round(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const padded = (count: number) => String(count).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(whole % 60)}`;
}

/** Words the floor that would fill its device first, or else the steepest. Null when none rises. */
export function floorWarning({ timelines, oom }: Recording): string | null {
  const [floor] = timelines
    .flatMap((timeline) => risingFloor(timeline) ?? [])
    .sort(
      (a, b) =>
        (a.outOfMemoryIteration ?? Infinity) - (b.outOfMemoryIteration ?? Infinity) ||
        b.bytesPerIteration - a.bytesPerIteration,
    );
  if (!floor) return null;
  const rise = `The floor on ${deviceLabel(floor)} rises by about ${formatBytes(floor.bytesPerIteration)} per iteration.`;
  if (floor.outOfMemoryIteration === null || oom) return rise;
  // A projection has no more than three digits to give.
  const iteration = Number(floor.outOfMemoryIteration.toPrecision(3));
  return `${rise} At this rate, memory would run out near iteration ${formatCount(iteration)}.`;
}
