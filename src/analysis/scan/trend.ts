import type { Points } from "../../model/scanEvidence";

/** The iterations to judge. */
export interface Window {
  from: number;
  to: number;
  /** Where the outermost loop went round. */
  epochEnds: number[];
  /** The run died of memory, so two rises are all the evidence that there will ever be. */
  dying: boolean;
}

export type Trend =
  | { kind: "level" }
  /** It rose several times, and has stopped or is dying down. */
  | { kind: "levelled"; at: number; slowing: boolean }
  /** `from` and `to` are like points, between which to take the rate. */
  | { kind: "growing"; from: number; to: number; lastFall: number | null };

const LEVEL: Trend = { kind: "level" };
const RISES_WHEN_REGULAR = 3;
const RISES_WHEN_IRREGULAR = 8;

export function valueAt(points: Points, iteration: number): number {
  return points.findLast(([at]) => at <= iteration)?.[1] ?? 0;
}

/** Starts with the value at `from`. */
export function between(points: Points, from: number, to: number): Points {
  const all: Points = [[from, valueAt(points, from)], ...points.filter(([at]) => at > from && at <= to)];
  return all.filter(([, value], index) => value !== all[index - 1]?.[1]);
}

function changes(points: Points): { at: number; by: number }[] {
  return points.slice(1).map(([at, value], index) => ({ at, by: value - (points[index]?.[1] ?? 0) }));
}

/** The window's three parts. A pattern that holds over all three is no accident of where the run began or ended. */
export function thirds(points: Points, { from, to }: Pick<Window, "from" | "to">): [Points, Points, Points] {
  const edge = (index: number) => from + Math.round(((to - from) * index) / 3);
  return [between(points, from, edge(1)), between(points, edge(1), edge(2)), between(points, edge(2), to)];
}

export const lowest = (points: Points): Points[number] =>
  points.reduce((low, point) => (point[1] < low[1] ? point : low));
export const highest = (points: Points): number => Math.max(...points.map(([, value]) => value));

/** Whether three values rise by steps that are alike within a factor of three. */
function risesEvenly([first = 0, second = 0, third = 0]: number[], leastStep: number): boolean {
  const [early, late] = [second - first, third - second];
  return Math.min(early, late) >= Math.max(leastStep, Math.max(early, late) / 3);
}

/** Bytes per iteration, when the lowest points of the window's thirds rise evenly, by `leastStepBytes` or more. */
export function floorRise(points: Points, window: Pick<Window, "from" | "to">, leastStepBytes: number): number | null {
  const parts = thirds(points, window);
  const [[from, first], [, middle], [to, last]] = [lowest(parts[0]), lowest(parts[1]), lowest(parts[2])];
  return risesEvenly([first, middle, last], leastStepBytes) ? (last - first) / (to - from) : null;
}

function monotoneTrend(points: Points, window: Window): Trend {
  const rises = changes(points).map(({ at }) => at);
  const [first, last] = [rises[0], rises.at(-1)];
  if (first === undefined || last === undefined) return LEVEL;
  if (window.dying && last >= window.to - 1)
    return { kind: "growing", from: rises.length > 1 ? first : first - 1, to: last, lastFall: null };
  const growing: Trend = { kind: "growing", from: first, to: last, lastFall: null };
  // A short run has few epochs. Two rises are enough when every epoch's end brought one.
  const ends = window.epochEnds.filter((end) => end > window.from - 2 && end < window.to);
  if (
    ends.length >= 2 &&
    ends.length === rises.length &&
    ends.every((end, index) => Math.abs((rises[index] ?? 0) - end) <= 2)
  )
    return growing;
  if (rises.length < RISES_WHEN_REGULAR) return LEVEL;

  const gaps = rises.slice(1).map((at, index) => at - (rises[index] ?? 0));
  if (window.to - last > 1.5 * Math.max(...gaps.slice(-8)) + 2) return { kind: "levelled", at: last, slowing: false };
  const isRegular = Math.max(...gaps) <= 1.5 * Math.min(...gaps);
  const beganLate = first - window.from > 0.75 * (window.to - window.from);
  if (isRegular && !beganLate) return growing;
  if (rises.length < RISES_WHEN_IRREGULAR) return { kind: "levelled", at: last, slowing: true };
  // A cache of random keys fills ever more slowly.
  const middle = valueAt(points, (first + window.to) / 2);
  const isSlowing = valueAt(points, last) - middle < 0.5 * (middle - valueAt(points, first));
  return isSlowing ? { kind: "levelled", at: last, slowing: true } : growing;
}

/** A sawtooth leaks only if both its troughs and its crests keep rising. */
function unevenTrend(points: Points, window: Window, lastFall: number): Trend {
  const parts = thirds(points, window);
  const [firstCrest = 0, secondCrest = 0, thirdCrest = 0] = parts.map(highest);
  if (!floorRise(points, window, 1) || secondCrest <= firstCrest || thirdCrest <= secondCrest) return LEVEL;
  const [from, to] = [lowest(parts[0])[0], lowest(parts[2])[0]];
  // Noise of a few blocks can line up by chance; a rise must stand clear of the falls, or recur with them.
  const rise = valueAt(points, to) - valueAt(points, from);
  const falls = changes(points).filter(({ by }) => by < 0);
  return rise >= Math.min(8, Math.max(2, falls.length - 1)) ? { kind: "growing", from, to, lastFall } : LEVEL;
}

/** For a count of blocks, which batches of varying size leave alone. */
export function trendOf(series: Points, window: Window): Trend {
  const points = between(series, window.from, window.to);
  const lastFall = changes(points).findLast(({ by }) => by < 0)?.at;
  return lastFall === undefined ? monotoneTrend(points, window) : unevenTrend(points, window, lastFall);
}

/** For bytes, where anything but a steady rise is noise. */
export function steadyTrendOf(series: Points, window: Window): Trend {
  const points = between(series, window.from, window.to);
  return changes(points).some(({ by }) => by < 0) ? LEVEL : monotoneTrend(points, window);
}

/** What nearly every iteration adds, so that a one-off is left out. Null when they differ. */
export function steadyRateOf(series: Points, { from, to }: Pick<Window, "from" | "to">): number | null {
  const points = between(series, from, to);
  const slopes = changes(points).map(({ at, by }, index) => by / (at - (points[index]?.[0] ?? 0)));
  const median = slopes.toSorted((a, b) => a - b)[slopes.length >> 1] ?? 0;
  const isSteady =
    slopes.length >= 0.8 * (to - from) && slopes.filter((slope) => slope === median).length >= 0.95 * slopes.length - 1;
  return isSteady && slopes.length > 4 && slopes.every((slope) => slope >= 0) ? median : null;
}

/** Exact when steady, and otherwise the mean. */
export function rateOf(series: Points, window: Pick<Window, "from" | "to">): number {
  const { from, to } = window;
  return steadyRateOf(series, window) ?? (valueAt(series, to) - valueAt(series, from)) / (to - from);
}

export function sumOfSeries(all: Points[]): Points {
  const iterations = [...new Set(all.flat().map(([at]) => at))].sort((a, b) => a - b);
  return iterations.map((at) => [at, all.reduce((sum, series) => sum + valueAt(series, at), 0)]);
}
