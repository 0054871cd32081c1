// Filters, sorts and groups live tensors, for the panel's list and the sidebar's tree.
import type { LiveTensor } from "../model/inventory";
import { placeLabel, type Place } from "../model/place";
import { ROLE_LABELS } from "./inventoryWording";
import { formatBytes } from "./sizes";

export const GROUPINGS = ["role", "module", "line", "none"] as const;
export type Grouping = (typeof GROUPINGS)[number];
export const SORT_KEYS = ["bytes", "name", "shape", "dtype", "line"] as const;
export type SortKey = (typeof SORT_KEYS)[number];

/** The filter that finds the storages which small views pin. */
export const PINNING_FILTER = "small view";

export interface TreeOptions {
  groupBy: Grouping;
  /** `bytes` by default. Groups follow their labels under `name`, and otherwise their bytes. */
  sortBy?: SortKey;
  /** Bytes and shapes come largest first and the others in order, unless this is set. */
  reversed?: boolean;
  /** Words that must all occur in any name, module, role, shape, dtype or line, in either case. */
  filter?: string;
}

export interface TensorGroup {
  /** Unique in its tree, and the same from one inventory to the next. */
  key: string;
  label: string;
  /** Of all the tensors below it. */
  bytes: number;
  count: number;
  /** Set for a group by line. */
  place: Place | null;
  /** Only modules nest. */
  groups: TensorGroup[];
  tensors: LiveTensor[];
}

/** The root, which holds every tensor that passes the filter. `tensors` must not change between calls. */
export function tensorTree(tensors: LiveTensor[], options: TreeOptions): TensorGroup {
  const { groupBy, sortBy = "bytes", reversed = false, filter = "" } = options;
  const root = emptyGroup("", "", null);
  const groupOf = groupFinder(root, groupBy);
  for (const tensor of arranged(tensors, sortBy, reversed, filter)) groupOf(tensor).tensors.push(tensor);
  const byLabel = sortBy === "name" || (sortBy === "line" && groupBy === "line");
  const direction = reversed && (byLabel || sortBy === "bytes") ? -1 : 1;
  total(root, (a, b) => direction * (byLabel ? compareLabels(a.label, b.label) : b.bytes - a.bytes));
  return root;
}

export function tensorLabel({ name }: LiveTensor): string {
  return name ?? "no name";
}

/** `[64, 3, 7, 7]`, or nothing where the shape is unknown. */
export function shapeLabel({ shape }: LiveTensor): string {
  return shape ? `[${shape.join(", ")}]` : "";
}

/** Null unless small views are all that keep the storage alive. */
export function pinningWarning({ viewedBytes, bytes }: LiveTensor): string | null {
  if (viewedBytes === undefined) return null;
  return `A view of ${formatBytes(viewedBytes)} keeps this whole storage of ${formatBytes(bytes)} alive. Keeping a .clone() of it would free the rest.`;
}

// Made on first use: loading its tables would be a quarter of the extension's activation.
let collator: Intl.Collator | undefined;
const compareLabels = (a: string, b: string) => (collator ??= new Intl.Collator("en", { numeric: true })).compare(a, b);

/** What is worked out once for each list, since one of 100,000 is arranged anew at every keystroke. */
interface ListIndex {
  searchTexts?: string[];
  orders: Partial<Record<SortKey, number[]>>;
}
const indexes = new WeakMap<LiveTensor[], ListIndex>();

function arranged(tensors: LiveTensor[], sortBy: SortKey, reversed: boolean, filter: string): LiveTensor[] {
  const index = indexes.get(tensors) ?? { orders: {} };
  indexes.set(tensors, index);
  let order = (index.orders[sortBy] ??= sortedPositions(tensors, sortBy));
  for (const word of filter.toLowerCase().split(/\s+/).filter(Boolean)) {
    const texts = (index.searchTexts ??= tensors.map(searchText));
    order = order.filter((position) => texts[position]?.includes(word));
  }
  const found = order.map((position) => tensors[position] as LiveTensor);
  return reversed ? found.reverse() : found;
}

function searchText(tensor: LiveTensor): string {
  const { module, role, dtype, allocatedAt, viewedBytes, otherNames = [] } = tensor;
  const line = allocatedAt && placeLabel(allocatedAt);
  const view = viewedBytes === undefined ? "" : PINNING_FILTER;
  return [tensorLabel(tensor), ...otherNames, module, ROLE_LABELS[role], shapeLabel(tensor), dtype, line, view]
    .join("\n")
    .toLowerCase();
}

const UNKNOWN_LAST = "\uffff";

/** Puts `blocks[2]` before `blocks[10]`, by a digit for each number's length. A collator is many times slower. */
function naturalKey(text: string | null): string {
  return text?.toLowerCase().replace(/\d+/g, (digits) => Math.min(digits.length, 9) + digits) ?? UNKNOWN_LAST;
}

const SORT_VALUES: Record<SortKey, (tensor: LiveTensor) => number | string> = {
  bytes: ({ bytes }) => -bytes,
  name: ({ name }) => naturalKey(name),
  shape: ({ shape }) => -(shape?.reduce((elements, size) => elements * size, 1) ?? -1),
  dtype: ({ dtype }) => dtype ?? UNKNOWN_LAST,
  line: ({ allocatedAt }) => naturalKey(allocatedAt && placeLabel(allocatedAt)),
};

function sortedPositions(tensors: LiveTensor[], sortBy: SortKey): number[] {
  return tensors
    .map((tensor, position) => ({ position, value: SORT_VALUES[sortBy](tensor) }))
    .sort((a, b) => (a.value < b.value ? -1 : a.value > b.value ? 1 : 0))
    .map(({ position }) => position);
}

function emptyGroup(key: string, label: string, place: Place | null): TensorGroup {
  return { key, label, place, bytes: 0, count: 0, groups: [], tensors: [] };
}

/** A step of a module's name: an attribute, or a subscript, whose quoted key may hold dots and brackets. */
const MODULE_STEP = /\[(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\]'"])*\]|\.?[^.[]+|[.[]/g;

/** Returns a function that finds a tensor's group under `root`, and adds it when it is new. */
function groupFinder(root: TensorGroup, groupBy: Grouping): (tensor: LiveTensor) => TensorGroup {
  const groups = new Map<string, TensorGroup>();
  const group = (parent: TensorGroup, key: string, label: string, place: Place | null = null) => {
    let found = groups.get(key);
    if (!found) {
      groups.set(key, (found = emptyGroup(`${groupBy} ${key}`, label, place)));
      parent.groups.push(found);
    }
    return found;
  };
  const moduleGroup = (module: string) => {
    let [found, name] = [root, ""];
    for (const step of module.match(MODULE_STEP) ?? []) found = group(found, (name += step), name);
    return found;
  };
  switch (groupBy) {
    case "none":
      return () => root;
    case "role":
      return ({ role }) => group(root, role, ROLE_LABELS[role]);
    case "module":
      return ({ module }) => (module ? (groups.get(module) ?? moduleGroup(module)) : group(root, "", "In no module"));
    case "line":
      return ({ allocatedAt: place }) => {
        if (!place) return group(root, "", "Unknown line");
        const key = `${place.line} ${place.file}`;
        return groups.get(key) ?? group(root, key, placeLabel(place), place);
      };
  }
}

function total(group: TensorGroup, order: (a: TensorGroup, b: TensorGroup) => number): void {
  for (const child of group.groups) total(child, order);
  // A module that holds nothing but one other is a step that tells nothing.
  group.groups = group.groups.map((child) => {
    const [only, ...others] = child.groups;
    return only && others.length === 0 && child.tensors.length === 0 ? only : child;
  });
  group.groups.sort(order);
  group.count = group.groups.reduce((sum, { count }) => sum + count, group.tensors.length);
  for (const parts of [group.groups, group.tensors]) for (const { bytes } of parts) group.bytes += bytes;
}
