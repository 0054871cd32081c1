import { exactFigures } from "../analysis/exactFigures";
import { effectOfStep, hasNotablePeak } from "../analysis/lineEffect";
import { hintFor, leadingEffects, spanTitle } from "../analysis/lineHints";
import { devicesOf, placeOf, recordedHistories, type LineHistories, type LineHistory } from "../analysis/lineHistories";
import { findingHeadline, verdictHeadline } from "../analysis/scan/wording";
import { formatCount } from "../analysis/sizes";
import { fileName, type Place } from "../model/place";
import { emptyRecording, type DeviceSample, type Recording, type Sample } from "../model/recording";
import type { ScanReport } from "../model/scanReport";
import type { Intents, ViewState } from "./host";
import { button, changeDetector, element, setChoices, setText } from "./parts/dom";
import { Figures } from "./parts/figures";
import { MemoryChart, type Extent } from "./parts/memoryChart";
import type { Series } from "./parts/series";
import { SourceView, type Annotation } from "./parts/sourceView";

/** The annotated source and the timeline, which share one selection. */
export class StepsView {
  readonly node: HTMLElement;
  private readonly deviceChoice = element("select", { "aria-label": "Device" });
  private readonly fileChoice = element("select", { "aria-label": "File" });
  private readonly figures = new Figures();
  private readonly source = new SourceView((line) => this.selectLine({ file: this.fileChoice.value, line }));
  private readonly chart = new MemoryChart({
    description: "Memory at each stop. Left and right arrows move between stops.",
    axis: { title: "Stop" },
    tooltipTitle: (id) => this.titleOf(this.sampleWith(id)),
    onPick: (x) => this.selectSample(this.sampleWith(Math.round(x))),
    onZoom: (zoom) => this.intents.change({ zoom }),
  });
  private readonly verdictText = element("span");
  private readonly verdict = element(
    "div",
    { class: "banner verdict-line" },
    this.verdictText,
    button("Details", () => this.intents.change({ tab: "scan" })),
  );
  private readonly cause = element("div", { class: "banner stop-cause", role: "status" });
  private readonly samplesChanged = changeDetector();
  private readonly seriesChanged = changeDetector();
  private devices: string[] = [];
  private series: Series[] = [];
  private recording = emptyRecording();
  private histories: LineHistories = new Map();
  private zoom: Extent | null = null;

  constructor(private readonly intents: Intents) {
    this.deviceChoice.addEventListener("change", () => intents.change({ device: this.deviceChoice.value }));
    this.fileChoice.addEventListener("change", () => {
      const file = this.fileChoice.value;
      this.selectLine({ file, line: this.histories.get(file)?.keys().next().value ?? 1 });
    });
    this.node = element(
      "section",
      { class: "steps", "aria-label": "Steps" },
      element(
        "div",
        { class: "timeline" },
        this.cause,
        this.verdict,
        this.deviceChoice,
        this.chart.node,
        this.figures.node,
      ),
      element("div", { class: "listing" }, this.fileChoice, this.source.node),
    );
  }

  render(recording: Recording, state: ViewState, revision: number): void {
    this.recording = recording;
    this.zoom = state.zoom;
    if (this.samplesChanged(revision)) {
      this.histories = recordedHistories(recording, false);
      this.devices = devicesOf(recording.samples);
    }
    const { devices } = this;
    const device = devices.find((name) => name === state.device) ?? devices[0];
    const sample = state.selection ? this.sampleWith(state.selection.sampleId) : recording.samples.at(-1);
    const place = state.selection?.place ?? (sample && placeOf(sample));
    const files = [...new Set([...recording.sources.keys(), ...this.histories.keys()])];
    const file = place?.file ?? files[0] ?? "";

    setChoices(this.deviceChoice, devices, device);
    setChoices(this.fileChoice, files, file, fileName);
    this.source.render(file, recording.sources.get(file), annotationsOf(this.histories.get(file), device));
    if (this.seriesChanged(recording.samples.at(-1), device)) this.series = seriesOf(recording.samples, device);
    this.cause.hidden = !sample?.cause;
    setText(this.cause, sample?.cause ? `Stopped: ${sample.cause.description}.` : "");
    this.verdict.hidden = recording.scan === null;
    this.verdict.dataset.verdict = recording.scan?.verdict;
    setText(this.verdictText, recording.scan ? verdictLine(recording.scan) : "");
    this.chart.node.hidden = device === undefined;
    this.chart.render(this.series, sample?.id ?? null, state.zoom);
    this.renderDetails(sample, device);
    this.source.select(place?.line ?? null);
  }

  private renderDetails(sample: Sample | undefined, device: string | undefined): void {
    const measured = sample?.devices.find((each) => each.device === device);
    const unmeasured = sample && !measured ? `. ${device ?? "The framework"} was not in use yet` : "";
    this.figures.render(this.titleOf(sample) + unmeasured, measured ? exactFigures(measured) : []);
  }

  private titleOf(sample: Sample | undefined): string {
    return sample ? `Stop ${formatCount(sample.id)}: ${spanTitle(sample)}` : "This line was not stepped over";
  }

  private sampleWith(id: number | null): Sample | undefined {
    return this.recording.samples.findLast((sample) => sample.id === id);
  }

  private selectLine(place: Place): void {
    const history = this.histories.get(place.file)?.get(place.line);
    this.select(place, history?.executions.at(-1) ?? history?.range ?? undefined);
  }

  private selectSample(sample: Sample | undefined): void {
    if (sample) this.select(placeOf(sample), sample);
  }

  private select(place: Place | null, sample: Sample | undefined): void {
    this.intents.change({
      selection: { place, sampleId: sample?.id ?? null },
      zoom: this.zoom && sample ? slideToInclude(this.zoom, sample.id) : this.zoom,
    });
    if (place) this.intents.reveal(place);
  }
}

function verdictLine(report: ScanReport): string {
  const [finding] = report.findings;
  const plateau = report.notes.find(({ kind }) => kind === "plateau");
  const text = finding ? findingHeadline(finding, report) : (plateau?.message ?? verdictHeadline(report));
  return report.provisional ? `So far: ${text}` : text;
}

function slideToInclude({ min, max }: Extent, x: number): Extent {
  const shift = Math.min(0, x - min) + Math.max(0, x - max);
  return { min: min + shift, max: max + shift };
}

function annotationsOf(lines: Map<number, LineHistory> | undefined, device: string | undefined): Annotation[] {
  return [...(lines ?? [])].flatMap(([line, history]) => {
    const hint = hintFor(history, { only: device });
    const effect = leadingEffects(history).find(([on]) => on.device === device)?.[1];
    return hint ? [{ line, hint, deltaBytes: effect?.bytes ?? 0, peakBytes: effect?.riseBytes ?? 0 }] : [];
  });
}

function seriesOf(samples: Sample[], device: string | undefined): Series[] {
  const points = (bytesOf: (measured: DeviceSample) => number | null) => {
    const found = [];
    for (const { id, devices } of samples) {
      const measured = devices.find((each) => each.device === device);
      const y = measured ? bytesOf(measured) : null;
      if (y !== null) found.push({ x: id, y });
    }
    return found;
  };
  const notablePeak = (measured: DeviceSample) => (hasNotablePeak(effectOfStep(measured)) ? measured.peakBytes : null);
  const withGarbage = ({ allocatedBytes, garbageBytes }: DeviceSample) =>
    garbageBytes === undefined ? null : allocatedBytes + garbageBytes;
  return [
    { label: `Allocated on ${device}`, color: "--allocated", style: "area", points: points((m) => m.allocatedBytes) },
    { label: "With uncollected garbage", color: "--good", style: "dashed", points: points(withGarbage) },
    { label: "Reserved", color: "--reserved", style: "dashed", points: points((m) => m.reservedBytes) },
    { label: "Peak", color: "--peak", style: "marks", points: points(notablePeak) },
  ];
}
