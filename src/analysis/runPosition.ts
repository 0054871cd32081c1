// Where a run stands, and which of its recorded iterations lies nearest to a part of its timeline.
import type { Recording } from "../model/recording";
import type { IterationDetail, TimelinePoint } from "../model/run";

/** The coordinate along which a timeline is drawn. */
export type TimelineAxis = "iteration" | "seconds";

export function latestIteration({ timelines }: Recording): number {
  return Math.max(0, ...timelines.map(({ points }) => points.at(-1)?.iteration ?? 0));
}

export function iterationsOfLoop(recording: Recording): number {
  return Math.max(0, latestIteration(recording) - recording.iterationsBeforeLoop);
}

/** True when whole iterations have run since the debugger's latest stop, whose figures are then out of date. */
export function hasRunOn(recording: Recording, iterationAtStop: number): boolean {
  return latestIteration(recording) > iterationAtStop + 1;
}

export function nearestPoint(points: TimelinePoint[], axis: TimelineAxis, x: number): TimelinePoint | undefined {
  return nearest(points, (point) => Math.abs(point[axis] - x));
}

export function nearestDetail(details: IterationDetail[], iteration: number): IterationDetail | undefined {
  return nearest(details, (detail) => Math.abs(detail.iteration - iteration));
}

function nearest<T>(items: T[], distance: (item: T) => number): T | undefined {
  return items.reduce<T | undefined>(
    (best, item) => (best && distance(best) <= distance(item) ? best : item),
    undefined,
  );
}
