import { exactChange, exactLevel, formatBytes, formatCount } from "../../analysis/sizes";
import { placeLabel } from "../../model/place";
import type { IterationDetail } from "../../model/run";
import { element, setText } from "../parts/dom";
import { MemoryChart } from "../parts/memoryChart";

/** One iteration, statement by statement. Statements count from 1, and 0 is the iteration's start. */
export class IterationView {
  readonly node: HTMLElement;
  private readonly title = element("h2", { "aria-live": "polite" });
  private readonly chart: MemoryChart;
  private detail: IterationDetail | undefined;

  constructor(onPick: (statement: number) => void) {
    this.chart = new MemoryChart({
      description: "Memory as each statement of one iteration ended. Left and right arrows move between statements.",
      axis: { title: "Change since the iteration began, by statement" },
      heading: this.title,
      signed: true,
      tooltipTitle: (statement) => {
        const step = this.detail?.steps[statement - 1];
        return step ? placeLabel(step) : "The iteration's start";
      },
      onPick: (x) => onPick(Math.max(1, Math.round(x))),
    });
    this.node = element("div", { class: "iteration" }, this.chart.node);
  }

  render(detail: IterationDetail, wantedIteration: number, statement: number | null): void {
    const zoom = detail.iteration === this.detail?.iteration ? undefined : null;
    this.detail = detail;
    const nearest =
      detail.iteration === wantedIteration ? "" : `: the nearest recorded to ${formatCount(wantedIteration)}`;
    setText(this.title, `Iteration ${formatCount(detail.iteration)}, line by line${nearest}`);
    // From zero, a step's few megabytes would not show over a model's gigabytes.
    const points = levelsOf(detail).map((level, x) => ({ x, y: level - detail.startBytes, text: formatBytes(level) }));
    this.chart.render([{ label: "Allocated", color: "--allocated", style: "area", points }], statement, zoom);
  }
}

export function statementFigures(detail: IterationDetail, statement: number): [label: string, value: string][] {
  const [before = 0, after = 0] = levelsOf(detail).slice(statement - 1);
  return [
    ["Allocated after", exactLevel(after)],
    // Not the statement's delta: those of a function that it called ended before it.
    [statement === 1 ? "Since the iteration began" : "Since the last statement ended", exactChange(after - before)],
  ];
}

function levelsOf({ startBytes, steps }: IterationDetail): number[] {
  return [startBytes, ...steps.map(({ allocatedBytes }) => allocatedBytes)];
}
