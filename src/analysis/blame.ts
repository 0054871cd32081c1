// Which line a peak or a growth is owed to, from the best evidence that a recording has.
import type { Place } from "../model/place";
import type { Recording } from "../model/recording";
import { lineFigures, sameDevice, type DeviceFigures } from "./deviceFigures";
import { deviceLabel } from "./lineHistories";

// An iteration that was followed line by line stands for the run's peak only if it came this near.
const NEAR_THE_PEAK = 0.9;
const LEAST_SHARE = 0.1;

/** The line, and the words that lead up to it. */
export function peakPlace(recording: Recording, on: DeviceFigures): [Place | null, string] {
  const peaks = recording.peaks.filter(({ device }) => device === on.device || device === deviceLabel(on));
  const steps = recording.iterationDetails.filter((each) => sameDevice(each, on)).flatMap((each) => each.steps);
  const [highest] = [
    ...peaks.map(({ place, peakBytes }) => ({ place, bytes: peakBytes })),
    ...steps.map((step) => ({ place: step, bytes: step.allocatedBytes })),
  ]
    .filter(({ place, bytes }) => place && bytes >= NEAR_THE_PEAK * on.peakBytes)
    .sort((a, b) => b.bytes - a.bytes);
  if (highest) return [highest.place, "The high point is at"];
  const totals = [...recording.lineTotals.values()].filter((line) => sameDevice(line, on) && line.ownBytes >= 0);
  const rises = [
    ...lineFigures(recording)
      .filter((line) => sameDevice(line, on))
      .map((line) => ({ line, bytes: line.ownBytes })),
    ...totals.map((line) => ({ line, bytes: Math.max(line.largestBytes, line.peakBytes ?? 0) })),
  ];
  return [rises.sort((a, b) => b.bytes - a.bytes)[0]?.line ?? null, "The line that adds most is"];
}

/** The line that allocated most of what outlives its iteration. */
export function growthPlace({ scan, growths }: Recording, on: DeviceFigures): Place | null {
  const scanned = scan?.findings.find(({ device }) => device === on.device)?.allocatedAt[0];
  const growth = growths.find((each) => sameDevice(each, on));
  const [most] = growth?.lines ?? [];
  // The iterations that were followed may have missed a leak that comes only now and then.
  const explains = growth && most && most.bytes / growth.iterations >= LEAST_SHARE * (on.growthBytes ?? 0);
  return scanned ?? (explains ? most : null);
}
