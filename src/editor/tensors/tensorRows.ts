// The rows of the Live Tensors view. A row's children are made when it is opened.
import { PART_LABELS, ROLE_LABELS } from "../../analysis/inventoryWording";
import { counted, exactLevel, formatBytes, formatCount, formatDelta, sumBytes } from "../../analysis/sizes";
import { pinningWarning, shapeLabel, tensorLabel, tensorTree } from "../../analysis/tensorTree";
import type { TensorGroup, TreeOptions } from "../../analysis/tensorTree";
import { compareDevices, isAccelerator } from "../../model/device";
import type { Changes, DeviceInventory, Inventory, LiveTensor } from "../../model/inventory";
import { placeLabel, type Place } from "../../model/place";

export const PAGE_ROWS = 200;

export interface Row {
  /** The same from one inventory to the next, by which the editor keeps a row open. */
  id: string;
  kind: "group" | "tensor" | "freed" | "holder" | "more" | "note";
  label: string;
  /** Shown before the label, where no long name can push it out of sight. */
  size?: string;
  description?: string;
  tooltip?: string;
  icon?: string;
  place?: Place | null;
  tensor?: LiveTensor;
  /** For `more`: the list that it lengthens. */
  listId?: string;
  expanded?: boolean;
  children?: () => Row[];
}

export interface RowOptions extends TreeOptions {
  /** The answers to "Who holds this?", by tensor. */
  holders: ReadonlyMap<number, string[]>;
  /** How many pages of a list are shown, where that is more than one. */
  pages: ReadonlyMap<string, number>;
}

/** Those that hold or have just freed something, accelerators first. Where none does, the first. */
export function listedDevices({ devices }: Inventory): DeviceInventory[] {
  const sorted = devices.toSorted(
    (a, b) => Number(isAccelerator(b)) - Number(isAccelerator(a)) || compareDevices(a.device, b.device),
  );
  const inUse = sorted.filter(
    ({ allocatedBytes, sinceStop, sinceMark }) =>
      allocatedBytes > 0 || sinceStop?.freed.length || sinceMark?.freed.length,
  );
  return inUse.length > 0 ? inUse : sorted.slice(0, 1);
}

export function inventoryRows(inventory: Inventory, options: RowOptions): Row[] {
  const devices = listedDevices(inventory);
  const [only, ...others] = devices;
  if (only && others.length === 0) return deviceRows(only, options);
  return devices.map((device, index) => ({
    id: device.device,
    kind: "group",
    label: device.device,
    size: formatBytes(device.allocatedBytes),
    tooltip: `${exactLevel(device.allocatedBytes)} allocated`,
    icon: "chip",
    expanded: index === 0,
    children: () => deviceRows(device, options),
  }));
}

function deviceRows(inventory: DeviceInventory, options: RowOptions): Row[] {
  const id = inventory.device;
  const live = groupChildren(`${id}/live`, tensorTree(inventory.tensors, options), "tensor", options);
  const none = options.filter ? "No tensor matches the filter" : "No live tensors";
  return [
    ...changeRows(`${id}/stop`, "Since the last stop", inventory.sinceStop, inventory, options),
    ...changeRows(`${id}/mark`, "Since the mark", inventory.sinceMark, inventory, options),
    ...(live.length > 0 ? live : [note(`${id}/none`, none)]),
    ...(options.filter ? [] : remainderRows(inventory)),
    ...inventory.missing.map((text, index) => note(`${id}/missing ${index}`, text)),
  ];
}

/** What is allocated and is no tensor, so that the rows add up to the device's figure. */
function remainderRows({ device, allocatedBytes, tensors, parts }: DeviceInventory): Row[] {
  const { workspaces = 0, rounding = 0 } = parts;
  // Blocks without a name are unexplained too, and are listed as tensors.
  const unexplained = allocatedBytes - sumBytes(tensors) - workspaces - rounding;
  return (["workspaces", "rounding", "unexplained"] as const).flatMap((part) => {
    const [label, bytes] = [PART_LABELS[part], { workspaces, rounding, unexplained }[part]];
    const tooltip = `${label}\n${exactLevel(bytes)}, allocated but in no tensor`;
    return bytes > 0 ? [{ ...note(`${device}/${part}`, label), size: formatBytes(bytes), tooltip }] : [];
  });
}

function changeRows(
  id: string,
  label: string,
  changes: Changes | null,
  of: DeviceInventory,
  options: RowOptions,
): Row[] {
  if (!changes) return [];
  const bornIds = new Set(changes.born);
  const listed = (tensors: LiveTensor[]) => tensorTree(tensors, { ...options, groupBy: "none" });
  const [born, freed] = [listed(of.tensors.filter((tensor) => bornIds.has(tensor.id))), listed(changes.freed)];
  const sides = [
    { ...groupRow(`${id}/born`, { ...born, label: "Born" }, "tensor", options), icon: "add", expanded: true },
    { ...groupRow(`${id}/freed`, { ...freed, label: "Freed" }, "freed", options), icon: "remove", expanded: true },
  ].filter((_, index) => [born, freed][index]?.count);
  const counts = `${formatCount(born.count)} born, ${formatCount(freed.count)} freed`;
  const none = options.filter ? "no match" : "no change";
  const description = sides.length > 0 ? `${formatDelta(born.bytes - freed.bytes)} · ${counts}` : none;
  return [
    { id, kind: "group", label, description, icon: "diff", children: sides.length > 0 ? () => sides : undefined },
  ];
}

function groupRow(id: string, group: TensorGroup, kind: "tensor" | "freed", options: RowOptions): Row {
  return {
    id,
    kind: "group",
    label: group.label,
    size: formatBytes(group.bytes),
    description: counted(group.count, "tensor"),
    tooltip: `${group.label}\n${exactLevel(group.bytes)} in ${counted(group.count, "tensor")}`,
    icon: group.place ? "file-code" : "layers",
    children: () => groupChildren(id, group, kind, options),
  };
}

function groupChildren(id: string, group: TensorGroup, kind: "tensor" | "freed", options: RowOptions): Row[] {
  const most = PAGE_ROWS * (options.pages.get(id) ?? 1);
  const [groups, tensors] = [group.groups, group.tensors];
  const tensorsShown = Math.max(0, most - groups.length);
  const rows = [
    ...groups.slice(0, most).map((child) => groupRow(`${id}/${child.key}`, child, kind, options)),
    ...tensors.slice(0, tensorsShown).map((tensor) => tensorRow(`${id}/${tensor.id}`, tensor, kind, options)),
  ];
  const rest = [...groups.slice(most), ...tensors.slice(tensorsShown)];
  if (rest.length === 0) return rows;
  const description = `${formatCount(rest.length)} left, with ${formatBytes(sumBytes(rest))}`;
  return [
    ...rows,
    { id: `${id}/more ${most}`, kind: "more", label: "Show more", description, icon: "ellipsis", listId: id },
  ];
}

function tensorRow(id: string, tensor: LiveTensor, kind: "tensor" | "freed", options: RowOptions): Row {
  const { bytes, dtype, role, module, allocatedAt, otherNames } = tensor;
  const also = otherNames && `also ${otherNames.join(", ")}`;
  const form = [dtype, shapeLabel(tensor)].filter(Boolean).join(" ");
  const warning = pinningWarning(tensor);
  const holders = kind === "tensor" ? options.holders.get(tensor.id) : undefined;
  const tooltip = [
    tensorLabel(tensor),
    also,
    form,
    exactLevel(bytes),
    ROLE_LABELS[role] + (module ? ` of ${module}` : ""),
    allocatedAt ? `Allocated at ${placeLabel(allocatedAt)}` : "Allocated while lines were not followed",
    warning,
  ];
  return {
    // Another id, since the editor would keep a row that it knows closed.
    id: holders ? `${id} held` : id,
    kind,
    label: tensorLabel(tensor),
    size: formatBytes(bytes),
    description: [form, warning && "pinned by a view", also].filter(Boolean).join(" · "),
    tooltip: tooltip.filter(Boolean).join("\n"),
    icon: warning ? "warning" : "symbol-array",
    place: allocatedAt,
    tensor,
    expanded: true,
    children: holders && (() => holderRows(id, holders)),
  };
}

function holderRows(id: string, holders: string[]): Row[] {
  if (holders.length === 0) return [note(`${id}/unheld`, "No variable leads to it. Native code may hold it.")];
  return holders.map((label, index) => ({ id: `${id}/holder ${index}`, kind: "holder", label, icon: "references" }));
}

function note(id: string, label: string): Row {
  return { id, kind: "note", label, icon: "info" };
}
