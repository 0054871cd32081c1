// Whole runs drawn over one another, as the Compare and Ranks tabs have them.
import type { DeviceFigures } from "../../analysis/deviceFigures";
import { formatCount } from "../../analysis/sizes";
import { formatSeconds } from "../../analysis/timelineWording";
import { delta, element } from "./dom";
import { MemoryChart, type Axis } from "./memoryChart";
import type { Series } from "./series";

export const AXES: Record<DeviceFigures["axis"], Axis> = {
  iteration: { title: "Iteration" },
  seconds: { title: "Time", format: formatSeconds, leastRange: 0.01, precision: 2 },
  step: { title: "Stop" },
};

const SERIES_COLORS = 8;

export function seriesColor(index: number): Series["color"] {
  return `--series-${(index % SERIES_COLORS) + 1}`;
}

/** The level, and the peaks where any lies above it. */
export function curveSeries({ curve }: DeviceFigures, label: string, color: Series["color"]): Series[] {
  const level = curve.map(({ x, allocatedBytes }) => ({ x, y: allocatedBytes }));
  const hasPeaks = curve.some(({ peakBytes, allocatedBytes }) => peakBytes > allocatedBytes);
  const peaks = hasPeaks ? curve.map(({ x, peakBytes }) => ({ x, y: peakBytes })) : [];
  return [
    { label, color, style: "line", points: level },
    { label: `${label}, peak`, color, style: "dashed", points: peaks },
  ];
}

export function growth(bytesPerIteration: number | null): HTMLElement {
  if (bytesPerIteration !== null) return bytesPerIteration ? delta(bytesPerIteration) : element("span", {}, "none");
  return element("span", { class: "remark", title: "Too few iterations were seen" }, "unknown");
}

export class CurveChart {
  readonly node: HTMLElement;
  private readonly chart: MemoryChart;

  constructor(description: string, heading?: HTMLElement) {
    this.chart = new MemoryChart({
      description,
      heading,
      axis: AXES.iteration,
      tooltipTitle: (x) => `${this.chart.axis.title} ${(this.chart.axis.format ?? formatCount)(x)}`,
    });
    this.node = this.chart.node;
  }

  render(series: Series[], axis: DeviceFigures["axis"], resetsZoom: boolean): void {
    const zoom = resetsZoom || this.chart.axis !== AXES[axis] ? null : undefined;
    this.chart.axis = AXES[axis];
    this.node.hidden = series.length === 0;
    this.chart.render(series, null, zoom);
  }
}
