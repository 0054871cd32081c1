// What memory was used for: at an out-of-memory error, and in an inventory.
import { originsOf, OTHER_LINES } from "../analysis/inventoryWording";
import { explainOutOfMemory } from "../analysis/outOfMemory";
import { fatalOutOfMemory, inventoryHeadline, inventoryShares, shares, type Share } from "../analysis/reportWording";
import { outOfMemoryHeadline } from "../analysis/scan/wording";
import { formatBytes, formatCount } from "../analysis/sizes";
import { sourceAt } from "../analysis/sourceText";
import { inert } from "../formats/terminalText";
import type { DeviceInventory } from "../model/inventory";
import { placeLabel, type Place } from "../model/place";
import type { Recording } from "../model/recording";
import type { Holding, OutOfMemory } from "../model/scanReport";
import type { Paint } from "./style";

const HOLDERS_SHOWN = 10;
const TENSORS_SHOWN = 5;

function section(title: string, items: Share[], paint: Paint): string[] {
  const rows = items.map(([label, bytes]) => `  ${formatBytes(bytes).padStart(10)}  ${inert(label)}`);
  return rows.length ? [paint("dim", `  ${title}`), ...rows] : [];
}

function withOrigin(name: string | null, allocatedAt: Place | null): string {
  const origin = allocatedAt && `allocated at ${placeLabel(allocatedAt)}`;
  return name && origin ? `${name}  (${origin})` : (name ?? origin ?? "no known holder");
}

function holdingShares(holding: Holding): Share[] {
  const origins = originsOf(holding);
  return [
    [withOrigin(holding.holder, origins.length ? null : holding.allocatedAt), holding.bytes],
    ...origins.map(({ place, bytes }): Share => [`  of it from ${place ? placeLabel(place) : OTHER_LINES}`, bytes]),
  ];
}

const missingRows = (missing: string[], paint: Paint) =>
  missing.map((sentence) => paint("dim", `  ${inert(sentence)}`));

function outOfMemoryRows(oom: OutOfMemory, recording: Recording, paint: Paint): string[] {
  const { explanation, remedies } = explainOutOfMemory(oom);
  const source = sourceAt(oom, recording).trim();
  const holders = oom.largest.slice(0, HOLDERS_SHOWN);
  return [
    paint("red", inert(outOfMemoryHeadline(oom))),
    ...(source ? [`    ${inert(source)}`] : []),
    paint("bold", `  ${inert(explanation)}`),
    ...section(
      "What would help, and the most that it saves",
      remedies.map((each) => [each.advice, each.savesBytes]),
      paint,
    ),
    ...section("What the memory was used for", shares(oom.figures?.roles ?? {}, oom.figures?.parts ?? {}), paint),
    ...section("Who held it", holders.flatMap(holdingShares), paint),
    ...missingRows(oom.figures?.missing ?? [], paint),
  ];
}

function caughtRows({ caughtOoms }: Recording, paint: Paint): string[] {
  const latest = caughtOoms.at(-1);
  if (!latest) return [];
  const which = caughtOoms.length > 1 ? `, and at least ${formatCount(caughtOoms.length - 1)} before it` : "";
  return [
    paint("yellow", `The program caught this error${which}:`),
    `  ${inert(outOfMemoryHeadline(latest))}`,
    `  ${inert(explainOutOfMemory(latest).explanation)}`,
  ];
}

function inventoryRows(inventory: DeviceInventory, paint: Paint): string[] {
  const largest = inventory.tensors.slice(0, TENSORS_SHOWN);
  return [
    paint("bold", inert(inventoryHeadline(inventory))),
    ...section("What it was used for", inventoryShares(inventory), paint),
    ...section(
      `The largest of ${formatCount(inventory.tensors.length)}`,
      largest.map((each) => [withOrigin(each.name, each.allocatedAt), each.bytes]),
      paint,
    ),
    ...missingRows(inventory.missing, paint),
  ];
}

export function accountBlocks(recording: Recording, paint: Paint): string[][] {
  const oom = fatalOutOfMemory(recording);
  // An error's own figures say the same of its device.
  const inventories = (recording.inventory?.devices ?? []).filter(
    ({ device, allocatedBytes, reservedBytes }) =>
      (allocatedBytes || reservedBytes) && !(oom?.figures && oom.device === device),
  );
  return [
    ...inventories.map((inventory) => inventoryRows(inventory, paint)),
    caughtRows(recording, paint),
    oom ? outOfMemoryRows(oom, recording, paint) : [],
  ].filter((rows) => rows.length);
}
