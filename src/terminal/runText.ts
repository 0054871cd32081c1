import { risingFloor } from "../analysis/risingFloor";
import { formatBytes, formatCount, formatDelta } from "../analysis/sizes";
import { placeLabel } from "../model/place";
import type { Recording } from "../model/recording";
import type { Timeline } from "../model/run";
import { outOfMemoryRows } from "./scanText";
import { fit, paintedDelta, sourceAt } from "./stepsText";
import { inert, type Paint } from "./style";

const LINES_SHOWN = 15;
const SOURCE_COLUMNS = 52;

const deviceLabel = ({ device, rank }: { device: string; rank?: number }) =>
  inert(rank === undefined ? device : `${device} of rank ${rank}`);

function lineRows(recording: Recording, timeline: Timeline, paint: Paint): string[] {
  const size = (line: { ownBytes: number; hits: number; peakBytes: number | null }) =>
    Math.max(Math.abs(line.ownBytes / line.hits), line.peakBytes ?? 0);
  const lines = [...recording.lineTotals.values()]
    .filter((line) => line.device === timeline.device && line.rank === timeline.rank && size(line) >= 0.5)
    .sort((a, b) => size(b) - size(a))
    .slice(0, LINES_SHOWN)
    .sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line);
  const width = Math.max(0, ...lines.map((line) => placeLabel(line).length));
  const rows = lines.map((line) => {
    const peak = (line.peakBytes === null ? "unknown" : formatDelta(line.peakBytes)).padStart(11);
    const source = fit(inert(sourceAt(line, recording).trim()), SOURCE_COLUMNS);
    const hits = `${formatCount(line.hits)}${line.sampled ? " sampled" : ""}`;
    return `  ${paint("dim", inert(placeLabel(line)).padEnd(width))}  ${source} ${paintedDelta(line.netBytes / line.hits, paint)} ${peak}  ${hits}`;
  });
  const header = `${"mean".padStart(width + SOURCE_COLUMNS + 16)} ${"peak".padStart(11)}  measured`;
  return rows.length ? [paint("dim", header), ...rows] : [];
}

function deviceRows(recording: Recording, timeline: Timeline, paint: Paint): string[] {
  const peak = Math.max(0, ...timeline.points.map((point) => point.peakBytes));
  if (peak === 0) return [];
  const rows = [
    paint("bold", `${deviceLabel(timeline)}: highest seen ${formatBytes(peak)}`),
    ...lineRows(recording, timeline, paint),
  ];
  const rising = risingFloor(timeline);
  if (rising) {
    const projection = rising.outOfMemoryIteration
      ? `, which fills the device near iteration ${formatCount(rising.outOfMemoryIteration)}`
      : "";
    rows.push(
      paint(
        "yellow",
        `  The floor rises by about ${formatBytes(rising.bytesPerIteration)} per iteration${projection}. memstep scan tells whether that is a leak.`,
      ),
    );
  }
  return rows;
}

export function runText(recording: Recording, paint: Paint): string {
  const blocks = recording.timelines
    .map((timeline) => deviceRows(recording, timeline, paint))
    .filter((rows) => rows.length);
  if (recording.oom) blocks.push(outOfMemoryRows(recording.oom, paint));
  return blocks.map((rows) => rows.join("\n")).join("\n\n") || "No PyTorch tensor memory was allocated.";
}
