import type { TimelineAxis } from "../../analysis/runPosition";
import type { Mark, Timeline, TimelinePoint } from "../../model/run";
import type { Series } from "../parts/series";

/** A capacity more than this many times the highest reading would flatten the curve, so it is not drawn. */
const MAX_CAPACITY_RATIO = 2;

const MARKS: Record<Mark["kind"], Pick<Series, "label" | "color" | "shape">> = {
  stop: { label: "Stop", color: "--text", shape: "rect" },
  collection: { label: "Collection", color: "--good", shape: "circle" },
  finding: { label: "Finding", color: "--error", shape: "triangle" },
};

export function capacityFits({ capacityBytes, points }: Timeline): boolean {
  const isNear = (point: TimelinePoint) =>
    Math.max(point.peakBytes, point.reservedBytes ?? 0) * MAX_CAPACITY_RATIO >= (capacityBytes ?? Infinity);
  return points.some(isNear);
}

/** A reading from within a slow iteration belongs to the point at its end. Apart, they would draw spikes. */
export function peakOfEachIteration(points: TimelinePoint[]): { x: number; y: number }[] {
  const peaks = new Map<number, number>();
  for (const { iteration, floorBytes, peakBytes } of points) {
    const x = floorBytes === null && iteration > 0 ? iteration + 1 : iteration;
    peaks.set(x, Math.max(peaks.get(x) ?? 0, peakBytes));
  }
  return [...peaks].map(([x, y]) => ({ x, y }));
}

/** The band from floor to peak, the reserve, the capacity, and the marks along the bottom. */
export function timelineSeries(timeline: Timeline, marks: Mark[], axis: TimelineAxis): Series[] {
  const curve = (bytesOf: (point: TimelinePoint) => number | null, points = timeline.points) =>
    points.flatMap((point) => {
      const y = bytesOf(point);
      return y === null ? [] : [{ x: point[axis], y }];
    });
  // Over iterations, a reading from the middle of one would look like a jump of the floor.
  const level = (point: TimelinePoint) =>
    point.floorBytes ?? (axis === "seconds" || point.iteration === 0 ? point.allocatedBytes : null);
  const ends = timeline.points.filter((_, index, all) => index === 0 || index === all.length - 1);
  const capacity = capacityFits(timeline) ? curve(() => timeline.capacityBytes, ends) : [];
  const peaks = axis === "seconds" ? curve((point) => point.peakBytes) : peakOfEachIteration(timeline.points);
  // What a program does after its loop is no iteration's peak.
  const last = timeline.points.at(-1)?.iteration ?? 0;
  const isAfter = ({ x }: { x: number }) => axis === "iteration" && x > last;
  const within = peaks.filter((point) => !isAfter(point));
  const after = peaks.filter((point) => isAfter(point) && point.y > (within.at(-1)?.y ?? 0));
  const levels = new Map(curve(level).map(({ x, y }) => [x, y]));
  // A band through the iterations whose peak was not seen would show the others as spikes.
  const peak: Series = timeline.peaksAreSampled
    ? {
        label: "Peak, where seen",
        color: "--peak",
        style: "marks",
        points: within.filter(({ x, y }) => y > (levels.get(x) ?? 0)),
      }
    : { label: "Peak", color: "--allocated", style: "band", points: within };
  return [
    { label: "Allocated", color: "--allocated", style: "line", points: curve(level) },
    peak,
    { label: "Peak after the last whole iteration", color: "--peak", style: "marks", points: after },
    { label: "Reserved", color: "--reserved", style: "dashed", points: curve((p) => p.reservedBytes) },
    { label: "Capacity", color: "--error", style: "dashed", points: capacity },
    ...Object.entries(MARKS).map(([kind, appearance]): Series => {
      const points = marks
        .filter((mark) => mark.kind === kind)
        .map((mark) => ({ x: mark[axis], y: 0, text: mark.label }));
      return { ...appearance, style: "events", points: points.sort((a, b) => a.x - b.x) };
    }),
  ];
}
