import type { FigureRow } from "../../analysis/exactFigures";
import { destination } from "../../analysis/lineHints";
import { counted, exactLevel, formatCount, sumBytes } from "../../analysis/sizes";
import { shapeLabel, tensorLabel } from "../../analysis/tensorTree";
import { samePlace, type Place } from "../../model/place";
import type { Recording } from "../../model/recording";

const MAX_LISTED_TENSORS = 4;

/** When the recording's inventory was taken, to follow "as of". */
export function inventoryMoment({ inventory, samples, fromSnapshot }: Recording): string {
  const sample = samples.findLast(({ id }) => id === inventory?.sampleId);
  if (sample) return `stop ${formatCount(sample.id)}, at ${destination(sample)}`;
  return fromSnapshot ? "the snapshot" : "the last look";
}

/** What a line allocated on a device, and how much of it lives on. */
export function allocationRows(recording: Recording, place: Place, isCurrent: boolean, device: string): FigureRow[] {
  const { tensors = [], allocatedByLine = [] } = recording.inventory?.devices.find((on) => on.device === device) ?? {};
  const allocated = allocatedByLine.find((line) => samePlace(line, place))?.bytes;
  const alive = tensors.filter(({ allocatedAt }) => samePlace(allocatedAt, place));
  if (!allocated && alive.length === 0) return [];
  const moment = isCurrent ? "" : `, as of ${inventoryMoment(recording)}`;
  const rows: FigureRow[] = allocated ? [["Seen to allocate", exactLevel(allocated)]] : [];
  rows.push([`Still alive${moment}`, alive.length > 0 ? exactLevel(sumBytes(alive)) : "none of it"]);
  for (const [index, tensor] of alive.slice(0, MAX_LISTED_TENSORS).entries()) {
    const label = [`${index + 1}.`, tensorLabel(tensor), shapeLabel(tensor), tensor.dtype].filter(Boolean).join(" ");
    rows.push([label, exactLevel(tensor.bytes)]);
  }
  const rest = alive.slice(MAX_LISTED_TENSORS);
  return rest.length > 0 ? [...rows, [counted(rest.length, "more tensor"), exactLevel(sumBytes(rest))]] : rows;
}
