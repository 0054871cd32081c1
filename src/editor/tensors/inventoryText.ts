import { destination } from "../../analysis/lineHints";
import { counted, exactLevel, formatBytes, formatCount, sumBytes } from "../../analysis/sizes";
import { shapeLabel, tensorLabel } from "../../analysis/tensorTree";
import { prose } from "../../formats/markdownSyntax";
import type { LiveTensor } from "../../model/inventory";
import { samePlace, type Place } from "../../model/place";
import type { Recording } from "../../model/recording";
import { markdownTable } from "../plainText";

const MAX_LISTED_TENSORS = 8;

/** When the recording's inventory was taken, to follow "as of". */
export function inventoryMoment({ inventory, samples, fromSnapshot }: Recording): string {
  const sample = samples.findLast(({ id }) => id === inventory?.sampleId);
  if (sample) return `stop ${formatCount(sample.id)}, at ${destination(sample)}`;
  return fromSnapshot ? "the snapshot" : "the last look";
}

/** Markdown blocks, for each device on which the line was seen to allocate. */
export interface AllocationsText {
  summaries: string[];
  tables: string[];
}

/** What a line allocated, and how much of it lives on. */
export function allocationsText(recording: Recording, place: Place, isCurrent: boolean): AllocationsText {
  const moment = isCurrent ? "" : `, as of ${inventoryMoment(recording)}`;
  const text: AllocationsText = { summaries: [], tables: [] };
  for (const { device, tensors, allocatedByLine } of recording.inventory?.devices ?? []) {
    const allocated = allocatedByLine.find((line) => samePlace(line, place))?.bytes;
    const alive = tensors.filter(({ allocatedAt }) => samePlace(allocatedAt, place));
    if (!allocated && alive.length === 0) continue;
    const share =
      alive.length > 0 ? `${exactLevel(sumBytes(alive))} in ${counted(alive.length, "tensor")}` : "none of it";
    const lines = [
      allocated ? `Seen to allocate ${exactLevel(allocated)} on ${device}` : "",
      `Still alive: ${share}${allocated ? "" : ` on ${device}`}${moment}`,
    ];
    text.summaries.push(lines.filter(Boolean).map(prose).join("  \n"));
    if (alive.length > 0) text.tables.push(tensorsTable(device, alive));
  }
  return text;
}

function tensorsTable(device: string, tensors: LiveTensor[]): string {
  const rows = tensors
    .slice(0, MAX_LISTED_TENSORS)
    .map((tensor) => [tensorLabel(tensor), shapeLabel(tensor), tensor.dtype ?? "", formatBytes(tensor.bytes)]);
  const rest = tensors.slice(MAX_LISTED_TENSORS);
  if (rest.length > 0) rows.push([`${formatCount(rest.length)} more`, "", "", formatBytes(sumBytes(rest))]);
  return markdownTable([`Alive on ${device}`, "Shape", "Type", "Size"], rows);
}
