import { totalFigures } from "../../analysis/exactFigures";
import { effectOfTotal, effectSize, effectText } from "../../analysis/lineEffect";
import { toneOf } from "../../analysis/lineHints";
import { nearestDetail } from "../../analysis/runPosition";
import { outOfMemoryHeadline } from "../../analysis/scan/wording";
import { counted, exactLevel, formatBytes, formatCount } from "../../analysis/sizes";
import { compareDevices, deviceLabel, type OnDevice } from "../../model/device";
import { fileName, placeLabel, samePlace, type Place } from "../../model/place";
import type { Recording } from "../../model/recording";
import type { IterationDetail, LineTotal } from "../../model/run";
import type { Intents, RunState, ViewState } from "../host";
import { button, element, setChoices, setText } from "../parts/dom";
import { Figures } from "../parts/figures";
import { SourceView, type Annotation } from "../parts/sourceView";
import { IterationView, statementFigures } from "./iterationView";
import { LibraryLinks } from "./libraryLinks";
import { TimelineView } from "./timelineView";

export interface RunIntents extends Intents {
  changeRun(state: Partial<RunState>): void;
  showOutOfMemory(): void;
}

/** What was recorded while the program ran: the timeline, one iteration of it, and the source with each line's total. */
export class RunView {
  readonly node: HTMLElement;
  private readonly deviceChoice = element("select", { "aria-label": "Device" });
  private readonly fileChoice = element("select", { "aria-label": "File" });
  private readonly iterationButton = button("Line by Line", () => this.toggleIteration(), {
    title: "Show the nearest recorded iteration, line by line",
  });
  private readonly errorText = element("span");
  private readonly error = element(
    "div",
    { class: "banner error" },
    this.errorText,
    button("Explain", () => this.intents.showOutOfMemory()),
  );
  private readonly timeline = new TimelineView({
    change: (state) => this.intents.changeRun(state),
    stepIteration: (direction) => this.stepIteration(direction),
  });
  private readonly iteration = new IterationView((statement) => this.selectStatement(statement));
  private readonly figures = new Figures();
  private readonly libraries = new LibraryLinks((place) => this.selectLine(place));
  private readonly absentSource = element("p", { class: "absent remark" });
  private readonly source = new SourceView((line) => this.selectLine({ file: this.fileChoice.value, line }));
  /** Those of the chosen device, oldest first. */
  private details: IterationDetail[] = [];
  private openDetail: IterationDetail | undefined;
  private totals: LineTotal[] = [];
  private shownLoop: Place | null = null;

  constructor(private readonly intents: RunIntents) {
    this.deviceChoice.addEventListener("change", () => intents.change({ device: this.deviceChoice.value }));
    this.fileChoice.addEventListener("change", () => {
      const file = this.fileChoice.value;
      this.selectLine({ file, line: this.totals.find((total) => total.file === file)?.line ?? 1 });
    });
    const controls = element(
      "div",
      { class: "controls" },
      this.deviceChoice,
      this.timeline.axisChoice.node,
      this.iterationButton,
    );
    const parts = [this.error, controls, this.timeline.node, this.iteration.node, this.figures.node];
    this.node = element(
      "section",
      { class: "run", "aria-label": "Run" },
      element("div", { class: "timeline" }, ...parts),
      element("div", { class: "listing" }, this.fileChoice, this.libraries.node, this.absentSource, this.source.node),
    );
  }

  render(recording: Recording, { device: chosenDevice, run: state }: ViewState): void {
    const allTotals = [...recording.lineTotals.values()];
    const measured = [...recording.timelines, ...allTotals].sort((a, b) => compareDevices(a.device, b.device));
    const devices = [...new Set(measured.map(deviceLabel))];
    const device = devices.find((name) => name === chosenDevice) ?? devices[0];
    const isChosen = (item: OnDevice) => deviceLabel(item) === device;
    setChoices(this.deviceChoice, devices, device);
    this.totals = allTotals.filter(isChosen);
    this.details = recording.iterationDetails.filter(isChosen);
    this.openDetail = state.iteration === null ? undefined : nearestDetail(this.details, state.iteration);

    const timeline = recording.timelines.find(isChosen);
    this.timeline.node.hidden = !timeline;
    if (timeline) this.timeline.render(timeline, recording, state);
    this.renderIteration(state);
    this.renderError(recording);
    this.renderFigures(state, recording.fromSnapshot);
    this.libraries.render(this.totals);
    this.renderSource(recording, state.place);
  }

  private renderIteration({ iteration, statement }: RunState): void {
    this.iterationButton.hidden = this.details.length === 0;
    this.iterationButton.setAttribute("aria-pressed", String(Boolean(this.openDetail)));
    this.iteration.node.hidden = !this.openDetail;
    if (this.openDetail && iteration !== null) this.iteration.render(this.openDetail, iteration, statement);
  }

  private renderError({ oom, caughtOoms }: Recording): void {
    const caught = caughtOoms.at(-1);
    this.error.hidden = !oom && !caught;
    this.error.classList.toggle("error", oom !== null);
    if (oom) setText(this.errorText, outOfMemoryHeadline(oom));
    else if (caught)
      setText(this.errorText, `The program caught an out-of-memory error at ${placeLabel(caught)}, and went on.`);
  }

  private renderFigures({ place, statement }: RunState, fromSnapshot: boolean): void {
    this.figures.node.hidden = place === null;
    if (!place) return;
    const detail = this.openDetail;
    if (detail && statement !== null && samePlace(detail.steps[statement - 1] ?? null, place)) {
      const title = `Statement ${statement} of ${detail.steps.length}: ${placeLabel(place)}`;
      return this.figures.render(title, statementFigures(detail, statement));
    }
    const total = this.totals.find((each) => samePlace(each, place));
    if (!total) return this.figures.render(`${placeLabel(place)} was not measured`, []);
    this.figures.render(placeLabel(place), fromSnapshot ? survivorFigures(total) : totalFigures(total));
  }

  private renderSource({ sources, loop, fromSnapshot }: Recording, place: Place | null): void {
    const byBytes = fromSnapshot ? this.totals.toSorted((a, b) => b.netBytes - a.netBytes) : [];
    const files = [
      ...new Set([...byBytes.map(({ file }) => file), ...sources.keys(), ...this.totals.map(({ file }) => file)]),
    ];
    const file = place?.file ?? loop?.file ?? files[0] ?? "";
    const totals = this.totals.filter((total) => total.file === file);
    setChoices(this.fileChoice, files, file, fileName);
    this.absentSource.hidden = file === "" || sources.has(file);
    setText(this.absentSource, `The text of ${file} is not in this recording.`);
    this.source.render(file, sources.get(file), totals.flatMap(fromSnapshot ? survivorAnnotation : annotationOf));
    this.source.select(place?.line ?? null);
    if (loop && !place && !samePlace(loop, this.shownLoop)) this.source.scrollToTop(loop.line);
    this.shownLoop = loop;
  }

  private toggleIteration(): void {
    const nearest = this.openDetail ? undefined : nearestDetail(this.details, this.timeline.iterationInView);
    this.intents.changeRun({ iteration: nearest?.iteration ?? null, statement: null });
  }

  private stepIteration(direction: number): void {
    if (!this.openDetail) return this.toggleIteration();
    const next = this.details[this.details.indexOf(this.openDetail) + direction];
    if (next) this.intents.changeRun({ iteration: next.iteration, statement: null });
  }

  private selectStatement(statement: number): void {
    const step = this.openDetail?.steps[statement - 1];
    if (step) this.select({ file: step.file, line: step.line }, statement);
  }

  private selectLine(place: Place): void {
    const index = this.openDetail?.steps.findIndex((step) => samePlace(step, place)) ?? -1;
    this.select(place, index < 0 ? null : index + 1);
  }

  private select(place: Place, statement: number | null): void {
    this.intents.changeRun({ place, statement });
    this.intents.reveal(place);
  }
}

/** A snapshot tells what each line allocated, and how much of that is left. It has no deltas. */
function survivorAnnotation({ line, netBytes, hits, peakBytes }: LineTotal): Annotation {
  const text = `${formatBytes(netBytes)} alive · ${counted(hits, "allocation")}`;
  return { line, hint: { text, tone: toneOf(netBytes) }, deltaBytes: netBytes, peakBytes: peakBytes ?? 0 };
}

function survivorFigures({ hits, netBytes, peakBytes }: LineTotal): [label: string, value: string][] {
  return [
    ["Allocations", formatCount(hits)],
    ["Still alive", exactLevel(netBytes)],
    ["The most at once", peakBytes === null ? "unknown" : exactLevel(peakBytes)],
  ];
}

function annotationOf(total: LineTotal): Annotation | [] {
  const effect = effectOfTotal(total);
  if (effectSize(effect) === 0) return [];
  const hint = { text: effectText(effect), tone: toneOf(effect.bytes) };
  return { line: total.line, hint, deltaBytes: effect.bytes, peakBytes: effect.riseBytes ?? 0 };
}
