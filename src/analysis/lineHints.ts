import { compareDevices, deviceLabel } from "../model/device";
import { placeLabel, type Place } from "../model/place";
import type { DeviceSample, Sample } from "../model/recording";
import type { LineTotal } from "../model/run";
import type { LineHistory } from "./lineHistories";
import { exactChange, exactLevel, formatCount, formatDelta, LEAST_SHOWN } from "./sizes";

const MIB = 2 ** 20;
const SMALL_BELOW_BYTES = MIB;
const LARGE_FROM_BYTES = 100 * MIB;
const MAX_DEVICES_IN_HINT = 3;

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
  if (size < LEAST_SHOWN) return "neutral";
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
  return isNotableRise(peakRiseBytes(device), device.deltaBytes);
}

function isNotableRise(riseBytes: number | null, deltaBytes: number): boolean {
  if (riseBytes === null) return false;
  return riseBytes - Math.max(deltaBytes, 0) >= Math.max(SMALL_BELOW_BYTES, Math.abs(deltaBytes) / 4);
}

function toneOfLargest(deltas: number[]): Tone {
  return toneOf(deltas.reduce((most, delta) => (Math.abs(delta) > Math.abs(most) ? delta : most), 0));
}

export function meanBytes({ netBytes, hits }: LineTotal): number {
  return hits === 0 ? 0 : netBytes / hits;
}

/** `+2.0 MiB · mean of 120`, for one line's totals. Devices are named where there are several, and never summed. */
export function totalsHint(totals: readonly LineTotal[]): Hint {
  const hasPeak = (total: LineTotal) => isNotableRise(total.peakBytes, meanBytes(total));
  const changed = totals.filter((total) => total.netBytes !== 0 || hasPeak(total));
  const parts = changed.slice(0, MAX_DEVICES_IN_HINT).map((total) => {
    const name = totals.length > 1 ? ` ${deviceLabel(total)}` : "";
    return (
      formatDelta(meanBytes(total)) + name + (hasPeak(total) ? ` (peak ${formatDelta(total.peakBytes ?? 0)})` : "")
    );
  });
  if (changed.length > MAX_DEVICES_IN_HINT) parts.push("…");
  const text = (parts.join(", ") || formatDelta(0)) + basisText(changed.length > 0 ? changed : totals);
  return { text, tone: toneOfLargest(totals.map(meanBytes)) };
}

/** How many executions stand behind a figure. Nothing for a line that ran once. */
function basisText(totals: readonly LineTotal[]): string {
  const counts = totals.map(({ hits }) => hits);
  const [least, most] = [Math.min(...counts), Math.max(...counts)];
  const sampled = totals.some((total) => total.sampled) ? " sampled" : "";
  if (most === 1) return sampled && ` · 1${sampled}`;
  return ` · mean of ${least === most ? "" : `${formatCount(least)}–`}${formatCount(most)}${sampled}`;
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
 * The hint for a line: its latest delta or the mean of its totals, then any longer run that ended there.
 * `only` narrows it to one device. `label` words the line at which such a run began.
 */
export function hintFor(
  history: LineHistory,
  { only, label = placeLabel }: { only?: string; label?: (place: Place) => string } = {},
): Hint | null {
  const shown = (sample?: Sample | null) => sample?.devices.filter(({ device }) => !only || device === only) ?? [];
  const stepped = shown(history.executions.at(-1));
  const totals = history.totalsLead ? history.totals.filter(({ device }) => !only || device === only) : [];
  let own: Hint | undefined;
  if (totals.length > 0) own = totalsHint(totals);
  else if (stepped.length > 0)
    own = { text: changeText(stepped), tone: toneOfLargest(stepped.map((d) => d.deltaBytes)) };
  const parts = own ? [own.text] : [];
  const { range } = history;
  if (range?.span.kind === "range" && shown(range).length > 0) {
    const extent = range.stoppedAt ? `from ${label(range.span.from)} to here` : `from here to ${destination(range)}`;
    parts.push(`[${extent}: ${changeText(shown(range))}]`);
  }
  if (parts.length === 0) return null;
  return { text: parts.join(" "), tone: own?.tone ?? "neutral" };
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

/** One line's totals on one device, to the byte, as label and value. */
export function totalFigures(total: LineTotal): [label: string, value: string][] {
  return [
    ["Executions measured", `${formatCount(total.hits)}, ${total.sampled ? "sampled" : "in full"}`],
    ["Net", exactChange(total.netBytes)],
    ["Of that, the line's own", exactChange(total.ownBytes)],
    ["Of that, in your code that it calls", exactChange(total.netBytes - total.ownBytes)],
    ["Mean", exactChange(Number(meanBytes(total).toFixed(1)))],
    ["Largest", exactChange(total.largestBytes)],
    ["Peak above its start", total.peakBytes === null ? "unknown" : exactChange(total.peakBytes)],
  ];
}

/** One device's figures at one stop, to the byte, as label and value. */
export function exactFigures(device: DeviceSample): [label: string, value: string][] {
  const figures: [string, string][] = [["Change", exactChange(device.deltaBytes)]];
  if (device.collectedBytes !== 0) {
    figures.push(["Of that, freed by the garbage collector", exactLevel(Math.abs(device.collectedBytes))]);
  }
  figures.push(["Allocated after", exactLevel(device.allocatedBytes)]);
  if (device.garbageBytes !== undefined) {
    figures.push(["Uncollected garbage, not counted", exactLevel(device.garbageBytes)]);
  }
  figures.push(["Peak on the way", device.peakBytes === null ? "unknown" : exactLevel(device.peakBytes)]);
  if (device.reservedBytes !== null) figures.push(["Reserved", exactLevel(device.reservedBytes)]);
  if (device.debuggerBytes !== 0) figures.push(["Watches and console, not counted", exactChange(device.debuggerBytes)]);
  return figures;
}
