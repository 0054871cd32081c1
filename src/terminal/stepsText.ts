import { formatBytes, formatDelta } from "../analysis/sizes";
import { sourceAt } from "../analysis/sourceText";
import { inert } from "../formats/terminalText";
import { placeLabel } from "../model/place";
import type { DeviceSample, Recording, Sample } from "../model/recording";
import { fit } from "./columns";
import type { Paint } from "./style";

const SOURCE_COLUMNS = 64;
const DELTA_COLUMNS = 11;

export const deltaColour = (bytes: number): "yellow" | "green" | "dim" =>
  bytes > 0 ? "yellow" : bytes < 0 ? "green" : "dim";

function deviceText(device: DeviceSample, paint: Paint): string {
  const { deltaBytes, allocatedBytes, peakBytes, collectedBytes, garbageBytes, replacedBytes } = device;
  const details = [`${inert(device.device)} ${formatBytes(allocatedBytes)}`];
  const startBytes = allocatedBytes - deltaBytes;
  if (peakBytes !== null && peakBytes > Math.max(allocatedBytes, startBytes)) {
    details.push(`peak ${formatDelta(peakBytes - startBytes)}`);
  }
  if (replacedBytes) details.push(`${formatBytes(replacedBytes)} made and freed`);
  if (collectedBytes) details.push(`the collector freed ${formatBytes(collectedBytes)}`);
  if (garbageBytes) details.push(`${formatBytes(garbageBytes)} uncollected`);
  const delta = paint(deltaColour(deltaBytes), formatDelta(deltaBytes).padStart(DELTA_COLUMNS));
  return `${delta}  ${paint("dim", details.join(", "))}`;
}

/** The row for one step, or null for the first stop. */
export function stepRow(sample: Sample, recording: Recording, paint: Paint): string | null {
  const { span, devices } = sample;
  if (span.kind === "start") return null;
  const place = span.kind === "line" ? span.place : span.from;
  const ofLine = span.kind === "line" && span.partial ? "(a part of that line)" : sourceAt(place, recording);
  const source = span.kind === "line" ? ofLine : "(what ran from there to the next stop)";
  const label = inert(placeLabel(place)).padEnd(placeLabel({ ...place, line: 999 }).length);
  const changed = devices.filter((device) => device.deltaBytes !== 0);
  const shown = (changed.length ? changed : devices.slice(-1)).map((device) => deviceText(device, paint));
  return `${paint("dim", label)} ${fit(inert(source.trimEnd()), SOURCE_COLUMNS).padEnd(SOURCE_COLUMNS)} ${shown.join(" ")}`.trimEnd();
}
