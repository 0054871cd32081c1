import { placeLabel, type Place } from "../model/place";
import type { DeviceSample, Sample } from "../model/recording";
import { compareDevices, type LineHistory } from "./lineHistories";
import { formatBytes, formatCount, formatDelta } from "./sizes";

const MIB = 2 ** 20;
const SMALL_BELOW_BYTES = MIB;
const LARGE_FROM_BYTES = 100 * MIB;

export const TONES = [
  "neutral",
  "smallGrowth",
  "growth",
  "largeGrowth",
  "smallRelease",
  "release",
  "largeRelease",
] as const;
export type Tone = (typeof TONES)[number];

export interface Hint {
  text: string;
  tone: Tone;
}

export function toneOf(deltaBytes: number): Tone {
  const size = Math.abs(deltaBytes);
  if (size === 0) return "neutral";
  if (size < SMALL_BELOW_BYTES) return deltaBytes > 0 ? "smallGrowth" : "smallRelease";
  if (size < LARGE_FROM_BYTES) return deltaBytes > 0 ? "growth" : "release";
  return deltaBytes > 0 ? "largeGrowth" : "largeRelease";
}

/** How far the peak lay above the level at which the step began, or null where the peak is unknown. */
export function peakRiseBytes(device: DeviceSample): number | null {
  return device.peakBytes === null ? null : device.peakBytes - (device.allocatedBytes - device.deltaBytes);
}

/** True when the step needed clearly more for a moment than its delta tells. */
export function hasNotablePeak(device: DeviceSample): boolean {
  const rise = peakRiseBytes(device);
  if (rise === null) return false;
  const transient = rise - Math.max(device.deltaBytes, 0);
  return transient >= Math.max(SMALL_BELOW_BYTES, Math.abs(device.deltaBytes) / 4);
}

/** `+64.0 MiB (peak +128.0 MiB)`. Devices are named where there are several, and never summed. */
export function changeText(devices: readonly DeviceSample[]): string {
  const parts = devices
    .filter((device) => device.deltaBytes !== 0 || hasNotablePeak(device))
    .sort((a, b) => compareDevices(a.device, b.device))
    .map((device) => {
      const name = devices.length > 1 ? ` ${device.device}` : "";
      const peak = hasNotablePeak(device) ? ` (peak ${formatDelta(peakRiseBytes(device) ?? 0)})` : "";
      return formatDelta(device.deltaBytes) + name + peak;
    });
  return parts.join(", ") || formatDelta(0);
}

/**
 * The hint for a line: its latest delta, then any longer run that ended there.
 * `only` narrows it to one device. `label` words the line at which such a run began.
 */
export function hintFor(
  history: LineHistory,
  { only, label = placeLabel }: { only?: string; label?: (place: Place) => string } = {},
): Hint | null {
  const shown = (sample?: Sample | null) => sample?.devices.filter(({ device }) => !only || device === only) ?? [];
  const own = shown(history.executions.at(-1));
  const parts = own.length > 0 ? [changeText(own)] : [];
  const { range } = history;
  if (range?.span.kind === "range" && shown(range).length > 0) {
    const extent = range.stoppedAt ? `from ${label(range.span.from)} to here` : `from here to ${destination(range)}`;
    parts.push(`[${extent}: ${changeText(shown(range))}]`);
  }
  if (parts.length === 0) return null;
  const largest = own.reduce((most, { deltaBytes }) => (Math.abs(deltaBytes) > Math.abs(most) ? deltaBytes : most), 0);
  return { text: parts.join(" "), tone: toneOf(largest) };
}

/** Where a sample was taken. */
export function destination({ stoppedAt, reason }: Sample): string {
  if (stoppedAt) return placeLabel(stoppedAt);
  if (reason === "exit") return "the program's end";
  return reason === "return" ? "the function's return" : "a stop without source";
}

/** What ran before a sample, as a title. */
export function spanTitle(sample: Sample): string {
  const { span } = sample;
  const end = destination(sample);
  switch (span.kind) {
    case "line":
      return placeLabel(span.place);
    case "range":
      return `Everything from ${placeLabel(span.from)} to ${end}`;
    case "start":
      return `Everything from the program's start to ${end}`;
  }
}

/** `+67,108,864 B` */
export function exactDelta(bytes: number): string {
  return `${bytes > 0 ? "+" : ""}${formatCount(bytes)} B`;
}

/** One device's figures at one stop, to the byte, as label and value. */
export function exactFigures(device: DeviceSample): [label: string, value: string][] {
  const level = (bytes: number) => `${formatCount(bytes)} B` + (bytes < 1024 ? "" : ` (${formatBytes(bytes)})`);
  const change = (bytes: number) => exactDelta(bytes) + (Math.abs(bytes) < 1024 ? "" : ` (${formatDelta(bytes)})`);
  const figures: [string, string][] = [["Change", change(device.deltaBytes)]];
  if (device.collectedBytes !== 0) {
    figures.push(["Of that, freed by the garbage collector", level(Math.abs(device.collectedBytes))]);
  }
  figures.push(["Allocated after", level(device.allocatedBytes)]);
  figures.push(["Peak on the way", device.peakBytes === null ? "unknown" : level(device.peakBytes)]);
  if (device.reservedBytes !== null) figures.push(["Reserved", level(device.reservedBytes)]);
  if (device.debuggerBytes !== 0) figures.push(["Watches and console, not counted", change(device.debuggerBytes)]);
  return figures;
}
