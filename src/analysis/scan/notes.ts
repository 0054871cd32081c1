// What looks like a leak and is none, and what grows outside tensor memory.
import { placeLabel } from "../../model/place";
import type { DeviceEvidence, Evidence, Points } from "../../model/scanEvidence";
import type { Note } from "../../model/scanReport";
import { formatBytes, formatCount } from "../sizes";
import { fixFrom } from "./findings";
import type { Growth } from "./leaks";
import { floorRise, highest, lowest, thirds, valueAt, type Window } from "./trend";

const LEAST_OUTSIDE_STEP_BYTES = 4 << 20;
const LEAST_WORKLOAD_FACTOR = 1.25;

export function plateauNote({ holder, trend, device, lines }: Growth, failed: boolean): Note {
  const place = holder?.keptAt ?? lines[0]?.place;
  const subject = holder?.growing ?? `Memory on ${device.device}`;
  if (holder?.bound) {
    const { entries, bytes, reason } = holder.bound;
    if (bytes === null) return { kind: "plateau", message: `${subject} levels off at ${reason}.`, ...place };
    const message =
      `${subject} levels off at ${formatBytes(bytes)}: ${formatCount(entries)} entries, by ${reason}.` +
      (bytes > (device.availableBytes ?? Infinity) ? ` That is more than ${device.device} has.` : "");
    return { kind: "plateau", message, ...place, levelsOffAtBytes: bytes };
  }
  const message =
    trend.kind === "levelled" && !trend.slowing
      ? `${subject} grew until iteration ${formatCount(trend.at)}, and has been level since.`
      : `${subject} grows only now and then, as a cache does while it fills.${failed ? "" : " Scan for longer to be sure."}`;
  return { kind: "plateau", message, ...place };
}

function workRise(bytes: Points, window: Window): { first: number; late: number } | null {
  const parts = thirds(bytes, window);
  const [first = 0, second = 0, last = 0] = parts.map((part) => lowest(part)[1]);
  const [early = 0, , late = 0] = parts.map(highest);
  // Sizes that only vary would overlap from the first third to the last.
  const grows =
    first > 0 && first <= second && last > first && last >= 0.9 * early && late >= LEAST_WORKLOAD_FACTOR * early;
  return grows ? { first, late } : null;
}

/** For iterations that soon had too many lines to follow. Its line is the one that grew most until then. */
function peakNote({ device, work, beforeBackward }: DeviceEvidence, window: Window): Note | null {
  const rise = workRise(beforeBackward, window);
  if (!rise) return null;
  const gain = (bytes: Points) => valueAt(bytes, window.to) - valueAt(bytes, window.from);
  const place = work.filter(({ bytes }) => gain(bytes) > 0).sort((a, b) => gain(b.bytes) - gain(a.bytes))[0]?.place;
  const message =
    `The work ${place ? `at ${placeLabel(place)}` : "of an iteration"} is growing: backward began with ` +
    `${formatBytes(rise.first)} of new memory on ${device} at first, and ${formatBytes(rise.late)} lately. ` +
    "None of it is kept, but the peak rises with it.";
  return { kind: "workload", message, ...place };
}

/** The line whose allocations in each iteration have grown most. */
export function workloadNote(device: DeviceEvidence, window: Window): Note | null {
  const rising = device.work.flatMap(({ place, bytes }) => {
    const rise = workRise(bytes, window);
    return rise ? [{ place, ...rise }] : [];
  });
  const most = rising.sort((a, b) => b.late - b.first - (a.late - a.first))[0];
  if (!most) return peakNote(device, window);
  const message =
    `The work at ${placeLabel(most.place)} is growing: it allocated ${formatBytes(most.first)} an iteration on ` +
    `${device.device} at first, and ${formatBytes(most.late)} lately. None of it is kept, but the peak rises with it.`;
  return { kind: "workload", message, ...most.place };
}

export function outsideNotes(evidence: Evidence, window: Window): Note[] {
  const notes = evidence.accumulators.map(({ text, place, fix }): Note => {
    const message = `${text} keeps the graph nodes of every earlier iteration. They hold no tensors, but host memory grows.`;
    return { kind: "outside", message, ...place, ...(fix && { fix: fixFrom(fix) }) };
  });
  const resident = floorRise(evidence.resident, window, LEAST_OUTSIDE_STEP_BYTES);
  if (resident && !notes.length) {
    const message = `Tensor memory is level, but the process's resident memory rises by about ${formatBytes(resident)} per iteration. Look for NumPy arrays, Python objects or a native library.`;
    notes.push({ kind: "outside", message });
  }
  for (const { device, outside } of evidence.devices) {
    const rise = floorRise(outside, window, LEAST_OUTSIDE_STEP_BYTES);
    if (!rise) continue;
    const message = `Outside PyTorch's allocator, the driver's figure for ${device} rises by about ${formatBytes(rise)} per iteration. Look for CuPy, NCCL or another process.`;
    notes.push({ kind: "outside", message });
  }
  return notes;
}
