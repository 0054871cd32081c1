// The modules as a tree, largest first, in which like siblings are one row.
import { PEAK_ROLES, sumShares, type ModuleFigures, type ModuleMemory, type PeakShares } from "../model/modules";
import type { Place } from "../model/place";

const MAX_DEPTH = 64;
const MAX_RANGES = 3;

export interface ModuleRow {
  /** `blocks.0–11.mlp`, or the class of a lone model. */
  name: string;
  /** Within the row above it. */
  label: string;
  type: string;
  place: Place | null;
  /** The modules that it stands for. */
  count: number;
  /** Of all of them together. */
  atPeak: PeakShares;
  /** Of one of them. Where they differ, the greatest. */
  each: Pick<ModuleFigures, "parameterBytes" | "savedBytes" | "peakBytes"> & { atPeakBytes: number };
  /** False when they had different parts of the peak, as they do in the middle of a pass. */
  isEven: boolean;
  risesEvenly: boolean;
  children: ModuleRow[];
}

interface Branch extends ModuleFigures {
  key: string;
  children: Branch[];
  /** Equal for modules of one class with the same figures, all the way down. */
  likeness: number;
}

function branchesOf(modules: ModuleFigures[]): Branch[] {
  const branches = modules.map((module): Branch => ({ ...module, key: module.name, children: [], likeness: 0 }));
  const roots: Branch[] = [];
  branches.forEach((branch, index) => {
    const parent = branch.parent !== null && branch.parent < index ? branches[branch.parent] : undefined;
    if (parent?.name) branch.key = branch.name.slice(parent.name.length + 1);
    (parent?.children ?? roots).push(branch);
  });
  const known = new Map<string, number>();
  for (const branch of branches.toReversed()) {
    const { type, parameterBytes, savedBytes, children } = branch;
    const text = JSON.stringify([type, parameterBytes, savedBytes, children.map((each) => [each.key, each.likeness])]);
    if (!known.has(text)) known.set(text, known.size);
    branch.likeness = known.get(text) ?? 0;
  }
  return roots;
}

/** `0–11`, or `0,2,4,…,22` */
function ranges(numbers: number[]): string {
  const runs: [number, number][] = [];
  for (const number of [...new Set(numbers)].sort((a, b) => a - b)) {
    const last = runs.at(-1);
    if (last?.[1] === number - 1) last[1] = number;
    else runs.push([number, number]);
  }
  const texts = runs.map(([first, last]) => (first === last ? `${first}` : `${first}–${last}`));
  return (texts.length > MAX_RANGES + 1 ? [...texts.slice(0, MAX_RANGES), "…", texts.at(-1)] : texts).join(",");
}

const stemOf = (key: string) => key.slice(0, key.search(/\d{0,9}$/));

function labelOf(like: Branch[]): string {
  const [key = "", ...others] = new Set(like.map((each) => each.key));
  const stem = stemOf(key);
  return others.length ? stem + ranges([key, ...others].map((each) => Number(each.slice(stem.length)))) : key;
}

function addShares(all: PeakShares[], signs: (index: number) => number = () => 1): PeakShares {
  const sums = PEAK_ROLES.map((role) => [role, all.reduce((sum, each, i) => sum + signs(i) * (each[role] ?? 0), 0)]);
  return Object.fromEntries(sums.filter(([, bytes]) => bytes)) as PeakShares;
}

const greatest = (values: number[]) => values.reduce((most, value) => Math.max(most, value), 0);

function rowsOf(siblings: Branch[], above: string, depth: number): ModuleRow[] {
  const groups = new Map<string, [Branch, ...Branch[]]>();
  for (const branch of depth < MAX_DEPTH ? siblings : []) {
    const stem = stemOf(branch.key);
    const key = `${branch.likeness} ${stem === branch.key} ${stem}`;
    if (!groups.get(key)?.push(branch)) groups.set(key, [branch]);
  }
  const rows = [...groups.values()].map((like): ModuleRow => {
    const [{ type, place, parameterBytes, savedBytes }] = like;
    const label = labelOf(like);
    const name = above && label ? `${above}.${label}` : label;
    const parts = like.map(({ atPeak }) => sumShares(atPeak));
    const peaks = like.flatMap(({ peakBytes }) => peakBytes ?? []);
    const inside = like.flatMap((each) => each.children);
    const [children, atPeak] = [rowsOf(inside, name, depth + 1), addShares(like.map((each) => each.atPeak))];
    // A list of like blocks says nothing that their row does not.
    const [only, second] = children;
    const isList = !peaks.length || (only?.count ?? 0) > like.length;
    const isMereList = only && !second && label && isList && sumShares(only.atPeak) === sumShares(atPeak);
    if (isMereList) return { ...only, label: `${label}.${only.label}` };
    const peakBytes = peaks.length ? greatest(peaks) : null;
    const each = { parameterBytes, savedBytes, peakBytes, atPeakBytes: greatest(parts) };
    const isEven = new Set(parts).size === 1;
    return {
      name: name || type,
      label: label || type,
      type,
      place,
      count: like.length,
      atPeak,
      each,
      isEven,
      risesEvenly: new Set(peaks).size <= 1,
      children,
    };
  });
  return rows.sort((a, b) => sumShares(b.atPeak) - sumShares(a.atPeak) || weightOf(b) - weightOf(a));
}

/** How much a row matters: at the peak, or as the forward pass ends. */
export function weightOf({ atPeak, count, each }: ModuleRow): number {
  return Math.max(sumShares(atPeak), count * (each.parameterBytes + (each.savedBytes ?? 0)));
}

export function moduleRows({ modules }: ModuleMemory): ModuleRow[] {
  return rowsOf(branchesOf(modules), "", 0);
}

/** What belongs to no module. */
export function outsideModules({
  atPeak,
  savedBytes,
  modules,
}: ModuleMemory): Pick<ModuleMemory, "atPeak" | "savedBytes"> {
  const roots = modules.filter(({ parent }) => parent === null);
  return {
    atPeak: addShares([atPeak, ...roots.map((root) => root.atPeak)], (index) => (index ? -1 : 1)),
    savedBytes: roots.reduce((left, root) => left - (root.savedBytes ?? 0), savedBytes),
  };
}

/** Each row with its depth, parents first. `opens` says whether a row's children follow it. */
export function flattenRows(rows: ModuleRow[], opens: (row: ModuleRow) => boolean, depth = 0): [ModuleRow, number][] {
  return rows.flatMap((row) => [
    [row, depth] as [ModuleRow, number],
    ...(opens(row) ? flattenRows(row.children, opens, depth + 1) : []),
  ]);
}

/** The `most` rows that matter most, still as a tree. */
export function leadingRows(rows: ModuleRow[], most: number): [ModuleRow, number][] {
  const all = flattenRows(rows, () => true).filter(([row]) => weightOf(row) > 0);
  const leading = new Set(all.toSorted(([a], [b]) => weightOf(b) - weightOf(a)).slice(0, most));
  return all.filter((each) => leading.has(each));
}
