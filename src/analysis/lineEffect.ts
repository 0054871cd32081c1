// The one figure of a line on one device, which the editor, the panel, the terminal and Compare all show.
import { peakRiseBytes, type DeviceSample } from "../model/recording";
import type { LineTotal } from "../model/run";
import { formatBytes, formatDelta } from "./sizes";

const MIB = 2 ** 20;
/** A scalar that replaces another is 512 bytes on CUDA, and not worth a remark. */
const LEAST_REMARKED_BYTES = 1024;

export interface LineEffect {
  /** The delta of one execution: the stepped one, or else the typical one. */
  bytes: number;
  /** The highest rise above the line's start, warm-up aside. Null where it is unknown. */
  riseBytes: number | null;
  /** Made and freed, where `bytes` is 0. */
  replacedBytes?: number;
  /** Each of these is set only where it clearly differs from `bytes`. */
  firstBytes?: number;
  atTimesBytes?: number;
  /** With `riseBytes` where that is clearly higher than in training. */
  withoutGradients?: { bytes: number; isEvaluation: boolean; riseBytes?: number };
  /** An older recording has only sums. */
  isMean?: boolean;
}

const remarked = (bytes = 0) => (bytes >= LEAST_REMARKED_BYTES ? bytes : undefined);
const differs = (a: number, b: number) => Math.abs(a - b) >= LEAST_REMARKED_BYTES && formatDelta(a) !== formatDelta(b);

export function effectOfStep(device: DeviceSample): LineEffect {
  return { bytes: device.deltaBytes, riseBytes: peakRiseBytes(device), replacedBytes: remarked(device.replacedBytes) };
}

function unusualDelta(typical: number, lowest: number, highest: number): number | undefined {
  if (typical === 0) return highest || lowest || undefined;
  return differs(highest, typical) && highest - typical >= Math.abs(highest) / 4 ? highest : undefined;
}

export function effectOfTotal(total: LineTotal): LineEffect {
  const { typicalBytes: bytes, firstBytes, withoutGradients: other, hits, netBytes, largestBytes } = total;
  if (bytes === undefined) {
    return { bytes: hits && netBytes / hits, riseBytes: total.peakBytes, isMean: netBytes !== hits * largestBytes };
  }
  const replacedBytes = remarked(total.replacedBytes);
  const first = other?.ranFirst ? bytes : (firstBytes ?? bytes);
  const { lowestBytes: lowest = bytes, highestBytes: highest = bytes } = total;
  // A layer that costs more in the encoder than in the decoder does so in every step, and not only at first.
  const recurs = lowest <= first && first <= highest;
  const atTimes = unusualDelta(bytes, lowest, highest) ?? (recurs ? first : bytes);
  const told = (other: number) => (differs(other, bytes) && other !== replacedBytes ? other : undefined);
  const riseBytes = total.steadyPeakBytes ?? total.peakBytes;
  const otherRise = other?.peakBytes ?? 0;
  const risesHigher =
    other && hasNotablePeak({ bytes: Math.max(riseBytes ?? 0, other.typicalBytes), riseBytes: otherRise });
  return {
    bytes,
    riseBytes,
    replacedBytes,
    firstBytes: recurs ? undefined : told(first),
    atTimesBytes: told(atTimes),
    withoutGradients:
      other && (risesHigher || differs(other.typicalBytes, bytes))
        ? { bytes: other.typicalBytes, isEvaluation: other.isEvaluation, ...(risesHigher && { riseBytes: otherRise }) }
        : undefined,
  };
}

/** True when the line needed clearly more for a moment than the rest of its figure tells. */
export function hasNotablePeak({ bytes, riseBytes, replacedBytes = 0, atTimesBytes = 0 }: LineEffect): boolean {
  const told = Math.max(bytes, replacedBytes, atTimesBytes, 0);
  return riseBytes !== null && riseBytes - told >= Math.max(MIB, Math.abs(bytes) / 4);
}

/** The largest size that its text names. 0 for a line that does nothing. */
export function effectSize(effect: LineEffect): number {
  const { bytes, replacedBytes, firstBytes, atTimesBytes, withoutGradients, riseBytes } = effect;
  const sizes = [bytes, replacedBytes, firstBytes, atTimesBytes, withoutGradients?.bytes, withoutGradients?.riseBytes];
  return Math.max(...sizes.map((size = 0) => Math.abs(size)), hasNotablePeak(effect) ? (riseBytes ?? 0) : 0);
}

/** `+6.0 MiB at first, then 0 B`, without the peak. */
export function deltaText(effect: LineEffect): string {
  const { bytes, replacedBytes, firstBytes, atTimesBytes, withoutGradients: other, isMean } = effect;
  return [
    firstBytes !== undefined && `${formatDelta(firstBytes)} at first, then `,
    replacedBytes ? `${formatBytes(replacedBytes)} made and freed` : formatDelta(bytes),
    isMean && " on average",
    atTimesBytes !== undefined && `, at times ${formatDelta(atTimesBytes)}`,
    other && `; ${formatDelta(other.bytes)}`,
    other?.riseBytes && ` (peak ${formatDelta(other.riseBytes)})`,
    other && (other.isEvaluation ? " in evaluation" : " without gradients"),
  ]
    .filter(Boolean)
    .join("");
}

/** `+64.0 MiB (peak +128.0 MiB)`. The peak is that of training, so it comes before evaluation's figure. */
export function effectText(effect: LineEffect): string {
  const peak = hasNotablePeak(effect) ? ` (peak ${formatDelta(effect.riseBytes ?? 0)})` : "";
  return deltaText(effect).replace(/;|$/, (end) => peak + end);
}
