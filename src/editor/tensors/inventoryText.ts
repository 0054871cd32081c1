import { destination, exactLevel } from "../../analysis/lineHints";
import { formatBytes, formatCount } from "../../analysis/sizes";
import { shapeLabel, tensorLabel } from "../../analysis/tensorTree";
import type { DeviceInventory } from "../../model/inventory";
import { samePlace, type Place } from "../../model/place";
import type { Recording } from "../../model/recording";
import { markdownTable, markdownText } from "../plainText";
import { tensorCount } from "./tensorRows";

const MAX_LISTED_TENSORS = 8;

/** When the recording's inventory was taken, to follow "as of". */
export function inventoryMoment({ inventory, samples, fromSnapshot }: Recording): string {
  const sample = samples.findLast(({ id }) => id === inventory?.sampleId);
  if (sample) return `stop ${formatCount(sample.id)}, at ${destination(sample)}`;
  return fromSnapshot ? "the snapshot" : "the last look";
}

/** The Markdown for what a line allocated, and how much of it lives on. Empty when it was seen to allocate nothing. */
export function allocationsText(recording: Recording, place: Place, isCurrent: boolean): string {
  const moment = isCurrent ? "" : `, as of ${inventoryMoment(recording)}`;
  return (recording.inventory?.devices ?? []).flatMap((device) => deviceBlocks(device, place, moment)).join("\n\n");
}

function deviceBlocks({ device, tensors, allocatedByLine }: DeviceInventory, place: Place, moment: string): string[] {
  const allocated = allocatedByLine.find((line) => samePlace(line, place))?.bytes;
  const alive = tensors.filter(({ allocatedAt }) => samePlace(allocatedAt, place));
  if (!allocated && alive.length === 0) return [];
  const bytesOf = (some: typeof alive) => some.reduce((sum, { bytes }) => sum + bytes, 0);
  const aliveText = alive.length > 0 ? `${exactLevel(bytesOf(alive))} in ${tensorCount(alive.length)}` : "none of it";
  const lines = [
    ...(allocated ? [`**Seen to allocate** ${markdownText(`${exactLevel(allocated)} on ${device}`)}`] : []),
    `**Still alive** ${markdownText(aliveText + (allocated ? "" : ` on ${device}`) + moment)}`,
  ];
  const rows = alive
    .slice(0, MAX_LISTED_TENSORS)
    .map((tensor) => [tensorLabel(tensor), shapeLabel(tensor), tensor.dtype ?? "", formatBytes(tensor.bytes)]);
  const rest = alive.slice(MAX_LISTED_TENSORS);
  if (rest.length > 0) rows.push([`${formatCount(rest.length)} more`, "", "", formatBytes(bytesOf(rest))]);
  return [lines.join("  \n"), ...(rows.length > 0 ? [markdownTable(["Tensor", "Shape", "Type", "Size"], rows)] : [])];
}
