// A line's figures to the byte, as label and value. What is unknown or adds nothing has no row.
import type { DeviceSample } from "../model/recording";
import type { LineTotal } from "../model/run";
import { exactChange, exactLevel, formatCount } from "./sizes";

export type FigureRow = [label: string, value: string];

function rows(...candidates: [label: string, bytes: number | null | undefined | false, isLevel?: "level"][]) {
  return candidates.flatMap(([label, bytes, isLevel]): FigureRow[] =>
    typeof bytes === "number" ? [[label, isLevel ? exactLevel(bytes) : exactChange(bytes)]] : [],
  );
}

/** One line on one device, over a run. */
export function totalFigures(total: LineTotal): FigureRow[] {
  const { hits, netBytes, ownBytes, typicalBytes: typical, peakBytes, steadyPeakBytes, withoutGradients } = total;
  const unlessTypical = (bytes?: number) => bytes !== typical && bytes;
  const otherPhase = withoutGradients?.isEvaluation ? "in evaluation" : "without gradients";
  return [
    ...rows(
      [hits === 1 ? "Change" : "Typical change", typical ?? (hits === 1 && netBytes)],
      ["Mean change", typical === undefined && hits > 1 && Number((netBytes / hits).toFixed(1))],
      ["Made and freed", total.replacedBytes, "level"],
      ["First execution", unlessTypical(total.firstBytes)],
      ["Lowest after that", unlessTypical(total.lowestBytes)],
      ["Highest after that", unlessTypical(total.highestBytes)],
      ["Largest change", typical === undefined && hits > 1 && total.largestBytes],
      [`Typical ${otherPhase}`, withoutGradients?.typicalBytes],
      ["Peak above its start", steadyPeakBytes ?? peakBytes],
      ["Peak of any execution", peakBytes !== (steadyPeakBytes ?? peakBytes) && peakBytes],
      ["Net of all", hits > 1 && netBytes],
      ["Of that, in lines that it calls", netBytes !== ownBytes && netBytes - ownBytes],
    ),
    ["Executions measured", formatCount(hits) + (total.sampled ? ", a sample" : "")],
  ];
}

/** One device at one stop. */
export function exactFigures(device: DeviceSample): FigureRow[] {
  return rows(
    ["Change", device.deltaBytes],
    ["Made and freed", device.replacedBytes, "level"],
    [
      "Of that, freed by the garbage collector",
      device.collectedBytes !== 0 && Math.abs(device.collectedBytes),
      "level",
    ],
    ["Allocated after", device.allocatedBytes, "level"],
    ["Uncollected garbage, not counted", device.garbageBytes, "level"],
    ["Peak on the way", device.peakBytes, "level"],
    ["Reserved", device.reservedBytes, "level"],
    ["Watches and console, not counted", device.debuggerBytes !== 0 && device.debuggerBytes],
  );
}
