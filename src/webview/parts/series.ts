// One line of a chart, and how it is drawn.
import type { ChartDataset, Point } from "chart.js";
import { element, swatch } from "./dom";

export interface Series {
  label: string;
  /** The name of a CSS custom property. */
  color: `--${string}`;
  /** A band is filled down to the series before it. Events are no readings, and lie along the bottom. */
  style: "area" | "line" | "band" | "dashed" | "marks" | "events";
  shape?: "circle" | "rect" | "triangle";
  /** Sorted by `x`, with bytes as `y`. */
  points: ChartPoint[];
}

/** `text` takes the place of the bytes in the tooltip. */
export type ChartPoint = Point & { text?: string };

export function keyItem({ label, color, style, shape }: Series): HTMLElement {
  const sample = swatch(color);
  sample.dataset.style = style === "marks" ? "triangle" : (shape ?? style);
  return element("li", {}, sample, label);
}

export function themeValue(property: string): string {
  return getComputedStyle(document.body).getPropertyValue(property).trim();
}

export function datasetOf({ label, color, style, shape, points }: Series, withDots: boolean): ChartDataset<"line"> {
  const solid = themeValue(color);
  const common = { label, data: points, borderColor: solid, pointBackgroundColor: solid, borderWidth: 2, clip: 5 };
  switch (style) {
    case "area": {
      const backgroundColor = `color-mix(in srgb, ${solid} 16%, transparent)`;
      return { ...common, fill: "origin", backgroundColor, pointRadius: withDots ? 2.5 : 0 };
    }
    case "line":
      return { ...common, backgroundColor: solid, pointRadius: points.length === 1 ? 2.5 : 0 };
    case "band": {
      const backgroundColor = `color-mix(in srgb, ${solid} 22%, transparent)`;
      return { ...common, fill: "-1", backgroundColor, borderWidth: 0.5, pointRadius: 0 };
    }
    case "events":
      return { ...common, backgroundColor: solid, showLine: false, pointStyle: shape, pointRadius: 3, order: -1 };
    case "dashed":
      return { ...common, backgroundColor: "transparent", borderDash: [5, 4], borderWidth: 1.5, pointRadius: 0 };
    case "marks":
      return {
        ...common,
        backgroundColor: solid,
        showLine: false,
        pointStyle: "triangle",
        pointRadius: withDots ? 4 : 1,
      };
  }
}
