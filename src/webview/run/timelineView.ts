import { nearestPoint, type TimelineAxis } from "../../analysis/runPosition";
import { formatBytes, formatCount } from "../../analysis/sizes";
import { formatSeconds } from "../../analysis/timelineWording";
import type { Recording } from "../../model/recording";
import type { Timeline, TimelinePoint } from "../../model/run";
import type { RunState } from "../host";
import { Choice } from "../parts/choice";
import { AXES } from "../parts/curves";
import { element, setText } from "../parts/dom";
import { MemoryChart, type Extent } from "../parts/memoryChart";
import { capacityFits, peakOfEachIteration, timelineSeries } from "./timelineSeries";

/** With so few points in view, the timeline has no more to show, and one iteration opens. */
const MAX_POINTS_FOR_ITERATION = 5;

const SNAPSHOT_AXES = { iteration: { title: "Reading" }, seconds: { ...AXES.seconds, stepped: true } };

export interface TimelineIntents {
  change(state: Partial<RunState>): void;
  /** Asks for the recorded iteration before or after the one that is open. */
  stepIteration(direction: number): void;
}

/** One device's memory over a whole run, by iteration or by time. */
export class TimelineView {
  readonly axisChoice = new Choice("Axis", { iteration: "Iterations", seconds: "Time" }, (axis) =>
    this.intents.change({ axis, zoom: null }),
  );
  readonly node: HTMLElement;
  private readonly caption = element("p", { class: "latest" });
  private readonly chart = new MemoryChart({
    description: "Memory over the run. Left and right arrows open the iterations that were recorded line by line.",
    axis: AXES.iteration,
    tooltipTitle: (x) => momentOf(nearestPoint(this.points, this.axis, x), this.fromSnapshot),
    onPick: (x) => this.intents.change({ iteration: this.iterationAt(x), statement: null }),
    onStep: (direction) => this.intents.stepIteration(direction),
    onZoom: (zoom) => this.onZoom(zoom),
  });
  private points: TimelinePoint[] = [];
  private fromSnapshot = false;
  private axis: TimelineAxis = "iteration";
  private zoom: Extent | null = null;

  constructor(private readonly intents: TimelineIntents) {
    this.node = element("div", { class: "overview" }, this.chart.node, this.caption);
  }

  /** The iteration in the middle of the zoomed view, or else the latest. */
  get iterationInView(): number {
    return this.zoom ? this.iterationAt((this.zoom.min + this.zoom.max) / 2) : (this.points.at(-1)?.iteration ?? 0);
  }

  render(recorded: Timeline, { marks, fromSnapshot }: Recording, state: RunState): void {
    const timeline = fromSnapshot ? numbered(recorded) : recorded;
    this.points = timeline.points;
    this.fromSnapshot = fromSnapshot;
    this.axisChoice.relabel("iteration", fromSnapshot ? "In Order" : "Iterations");
    const hasLoop = Boolean(this.points.at(-1)?.iteration);
    const axis = hasLoop ? state.axis : "seconds";
    // A zoom that was made over time, before the loop began, means nothing in iterations.
    if (axis !== this.axis && this.zoom && state.zoom) this.intents.change({ zoom: null });
    this.axis = axis;
    this.zoom = state.zoom;
    this.axisChoice.render(axis, hasLoop ? undefined : []);
    const chosen = hasLoop && state.iteration !== null ? this.pointOf(state.iteration) : undefined;
    setText(this.caption, captionOf(chosen ?? this.points.at(-1), timeline, fromSnapshot));
    this.chart.axis = (fromSnapshot ? SNAPSHOT_AXES : AXES)[axis];
    this.chart.render(timelineSeries(timeline, marks, axis), chosen?.[axis] ?? null, state.zoom);
  }

  private onZoom(zoom: Extent | null): void {
    const wasClose = this.isClose(this.zoom);
    this.zoom = zoom;
    if (this.isClose(zoom)) this.intents.change({ zoom, iteration: this.iterationInView, statement: null });
    else this.intents.change(wasClose ? { zoom, iteration: null, statement: null } : { zoom });
  }

  private isClose(zoom: Extent | null): boolean {
    if (!zoom) return false;
    const inView = this.points.map((point) => point[this.axis]).filter((x) => x >= zoom.min && x <= zoom.max);
    return new Set(inView).size <= MAX_POINTS_FOR_ITERATION;
  }

  private iterationAt(x: number): number {
    return this.axis === "iteration" ? Math.round(x) : (nearestPoint(this.points, "seconds", x)?.iteration ?? 0);
  }

  /** In a long run, a point stands for the iterations that lead up to it. */
  private pointOf(iteration: number): TimelinePoint | undefined {
    return this.points.find((point) => point.iteration >= iteration);
  }
}

/** Gives each point its number in place of an iteration. Over time, a snapshot's start-up can hide all the rest. */
function numbered(timeline: Timeline): Timeline {
  const points = timeline.points.map((point, iteration) => ({ ...point, iteration, floorBytes: point.allocatedBytes }));
  return { ...timeline, points };
}

function momentOf(point: TimelinePoint | undefined, fromSnapshot: boolean): string {
  if (!point) return "";
  return `${point.iteration && !fromSnapshot ? `Iteration ${formatCount(point.iteration)}, at` : "At"} ${formatSeconds(point.seconds)}`;
}

function captionOf(point: TimelinePoint | undefined, timeline: Timeline, fromSnapshot: boolean): string {
  const { capacityBytes, device } = timeline;
  if (!point) return "";
  const hasPeak = point.iteration > 0 && !fromSnapshot && !timeline.peaksAreSampled;
  const peak = hasPeak && peakOfEachIteration(timeline.points).find(({ x }) => x === point.iteration);
  const parts = [
    `${momentOf(point, fromSnapshot)}: ${formatBytes(point.allocatedBytes)} allocated on ${device}`,
    peak && peak.y >= point.allocatedBytes && `peak ${formatBytes(peak.y)}`,
    point.reservedBytes !== null && `${formatBytes(point.reservedBytes)} reserved`,
    capacityBytes && `capacity ${formatBytes(capacityBytes)}${capacityFits(timeline) ? "" : ", above the chart"}`,
  ];
  return parts.filter(Boolean).join(" · ");
}
