import { compareDevices } from "../model/device";
import type { Place } from "../model/place";
import type { Recording, Sample } from "../model/recording";
import type { LineTotal } from "../model/run";

/** What a recording says of one line. */
export interface LineHistory {
  place: Place;
  /** The steps that ran this line and nothing else, oldest first. */
  executions: Sample[];
  /** A run over many lines that is shown here, unless the line has been stepped since. It is not this line's delta. */
  range: Sample | null;
  /** One for each device and process, accelerators first. */
  totals: LineTotal[];
  /** True when the totals are all that there is, or more recent than the latest step. */
  totalsLead: boolean;
}

/** By file, then by line. */
export type LineHistories = Map<string, Map<number, LineHistory>>;

/** The line that stands for a sample: the one that ran, or else the one at which the program came to rest. */
export function placeOf(sample: Sample): Place | null {
  switch (sample.span.kind) {
    case "line":
      return sample.span.place;
    case "range":
      return sample.stoppedAt ?? sample.span.from;
    case "start":
      return sample.stoppedAt;
  }
}

export function lineHistories(samples: readonly Sample[]): LineHistories {
  const files: LineHistories = new Map();
  for (const sample of samples) {
    const place = placeOf(sample);
    // A sample without devices measured nothing, which is not the same as 0 B.
    if (!place || sample.span.kind === "start" || sample.devices.length === 0) continue;
    const history = historyAt(files, place);
    if (sample.span.kind === "line") history.executions.push(sample);
    history.range = sample.span.kind === "range" ? sample : null;
  }
  return files;
}

/** The steps, together with the totals of what ran between stops or with no debugger. `hasRunOn` is since the last stop. */
export function recordedHistories({ samples, lineTotals }: Recording, hasRunOn: boolean): LineHistories {
  const files = lineHistories(samples);
  const latestFreeRun = hasRunOn ? Infinity : (samples.findLast(({ span }) => span.kind === "range")?.id ?? -1);
  for (const total of [...lineTotals.values()].sort((a, b) => compareDevices(a.device, b.device))) {
    const history = historyAt(files, { file: total.file, line: total.line });
    const step = history.executions.at(-1);
    history.totals.push(total);
    history.totalsLead ||= !step || (step.id < latestFreeRun && total.hits > history.executions.length);
  }
  return files;
}

function historyAt(files: LineHistories, place: Place): LineHistory {
  let lines = files.get(place.file);
  if (!lines) files.set(place.file, (lines = new Map<number, LineHistory>()));
  let history = lines.get(place.line);
  if (!history)
    lines.set(place.line, (history = { place, executions: [], range: null, totals: [], totalsLead: false }));
  return history;
}

/** Every device that was sampled, accelerators first. */
export function devicesOf(samples: readonly Sample[]): string[] {
  const names = new Set<string>();
  for (const sample of samples) for (const { device } of sample.devices) names.add(device);
  return [...names].sort(compareDevices);
}
