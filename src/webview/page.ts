import { hasRunOn, latestIteration } from "../analysis/runPosition";
import { floorWarning } from "../analysis/timelineWording";
import { fileName, type Place } from "../model/place";
import { applyEntry, emptyRecording, type Entry } from "../model/recording";
import type { ScanReport } from "../model/scanReport";
import { button, element, fill, setText } from "./dom";
import type { Host, Tab, ViewState } from "./host";
import type { HostMessage, PageAction } from "./protocol";
import { RunView } from "./runView";
import { ScanView } from "./scanView";
import { StepsView } from "./stepsView";

/** Keeps a copy of the host's recording, and draws it at most once a frame. */
export class Page {
  private recording = emptyRecording();
  private previousScan: ScanReport | null = null;
  private fromFile = false;
  private iterationAtStop = 0;
  private state: ViewState;
  private drawPending = false;

  private readonly title = element("h1");
  private readonly status = element("span", { class: "status" });
  private readonly notices = element("ul", { class: "notices", "aria-label": "Notices" });
  private readonly tabs = {
    steps: button("Steps", () => this.change({ tab: "steps" }), { class: "tab" }),
    run: button("Run", () => this.change({ tab: "run" }), { class: "tab" }),
    scan: button("Scan", () => this.change({ tab: "scan" }), { class: "tab" }),
  };
  private readonly warningText = element("span");
  private readonly warning = element(
    "div",
    { class: "floor-warning", hidden: "" },
    this.warningText,
    this.actionButton("Scan from Here", "scanRecordedLoop"),
  );
  private readonly stopButton = this.actionButton("Stop", "stopRecording");
  private readonly cancelButton = this.actionButton("Cancel Scan", "cancelScan");
  private readonly againButton = this.actionButton("Scan Again", "scanAgain");
  private readonly clearButton = this.actionButton("Clear", "clear");
  private readonly header = element("header", { hidden: "" });
  private readonly waiting = element("p", { class: "waiting", hidden: "" });
  private readonly empty = this.emptyState();
  private readonly steps: StepsView;
  private readonly run: RunView;
  private readonly scan: ScanView;
  /** Holds the view of the chosen tab. */
  private readonly main = element("main");

  constructor(
    root: HTMLElement,
    private readonly host: Host,
  ) {
    this.state = { ...initialState(""), ...host.getState() };
    const reveal = ({ file, line }: Place) => host.postMessage({ type: "reveal", place: { file, line } });
    const applyFix = ({ file, line }: Place) => host.postMessage({ type: "applyFix", place: { file, line } });
    this.steps = new StepsView({ reveal, change: (state) => this.change(state) });
    this.scan = new ScanView({ reveal, applyFix });
    this.run = new RunView({
      reveal,
      applyFix,
      changeRun: (run) => this.change({ run: { ...this.state.run, ...run } }),
      chooseDevice: (device) => this.change({ device }),
    });
    const actions = [
      ...Object.values(this.tabs),
      this.stopButton,
      this.cancelButton,
      this.againButton,
      this.clearButton,
    ];
    fill(this.header, this.title, this.status, ...actions);
    fill(root, this.header, this.notices, this.warning, this.empty, this.waiting, this.main);
  }

  receive(message: HostMessage): void {
    if (message.type === "snapshot") {
      const { id, entries, previousScan, fromFile = false, iterationAtStop } = message.snapshot;
      this.recording = emptyRecording();
      this.previousScan = previousScan;
      this.fromFile = fromFile;
      for (const entry of entries) applyEntry(this.recording, entry);
      this.iterationAtStop = iterationAtStop ?? latestIteration(this.recording);
      if (id !== this.state.snapshotId) this.state = initialState(id);
    } else if (message.type === "entries") {
      for (const entry of message.entries) this.add(entry);
    }
    const latestSampleId = this.recording.samples.at(-1)?.id ?? null;
    this.change(latestSampleId === this.state.latestSampleId ? {} : { latestSampleId, selection: null });
  }

  private add(entry: Entry): void {
    const scanBegins = entry.type === "scanProgress" && entry.progress && !this.recording.scanProgress;
    if (scanBegins || entry.type === "scan") this.state.tab = "scan";
    // The stop that ends a scan from a paused session is not a reason to leave its result.
    else if (entry.type === "sample" && entry.sample.span.kind === "line") this.state.tab = "steps";
    const hadRunOn = hasRunOn(this.recording, this.iterationAtStop);
    applyEntry(this.recording, entry);
    if (entry.type === "sample") this.iterationAtStop = latestIteration(this.recording);
    // Only once for each resume, so that the user can go back to the steps while the program runs.
    const runsOn = !hadRunOn && hasRunOn(this.recording, this.iterationAtStop) && this.state.tab === "steps";
    if (runsOn || entry.type === "outOfMemory") this.state.tab = "run";
  }

  private change(state: Partial<ViewState>): void {
    this.state = { ...this.state, ...state };
    this.host.setState(this.state);
    if (this.drawPending) return;
    this.drawPending = true;
    requestAnimationFrame(() => {
      this.drawPending = false;
      this.draw();
    });
  }

  private draw(): void {
    const { program, samples, notices, scan, scanProgress, ended, kind, timelines, lineTotals, oom } = this.recording;
    const has = {
      steps: samples.length > 0,
      run: timelines.length > 0 || lineTotals.size > 0 || oom !== null,
      scan: scan !== null || scanProgress !== null,
    };
    const tab = ([this.state.tab, "steps", "scan", "run"] as const).find((name) => has[name]);

    this.header.hidden = program === "";
    this.empty.hidden = program !== "";
    setText(this.title, fileName(program));
    setText(this.status, this.statusText());
    for (const [name, node] of Object.entries(this.tabs)) {
      node.hidden = !has[name as Tab] || Object.values(has).filter(Boolean).length < 2;
      node.setAttribute("aria-pressed", String(name === tab));
    }
    this.stopButton.hidden = ended || !(kind === "run" || this.fromFile);
    setText(this.stopButton, this.fromFile ? "Stop Following" : "Stop Program");
    this.cancelButton.hidden = scanProgress === null;
    this.againButton.hidden = scanProgress !== null || tab !== "scan";
    this.clearButton.hidden = scanProgress !== null;
    fill(this.notices, ...notices.map((notice) => element("li", {}, notice)));
    this.waiting.hidden = program === "" || tab !== undefined;
    setText(this.waiting, WAITING[kind][ended ? "ended" : "running"]);

    const warning = tab === "scan" || scanProgress ? null : floorWarning(this.recording);
    this.warning.hidden = warning === null;
    setText(this.warningText, warning ?? "");

    const view = tab ? this[tab].node : null;
    if (this.main.firstChild !== view) fill(this.main, view);
    if (tab === "run") this.run.render(this.recording, this.state);
    if (tab === "steps") this.steps.render(this.recording, this.state);
    if (tab === "scan") this.scan.render(this.recording, this.previousScan);
  }

  private statusText(): string {
    const { ended, scanProgress } = this.recording;
    if (this.fromFile) return ended ? "from a file" : "following a file";
    return ended ? "ended" : scanProgress ? "scanning" : "live";
  }

  private emptyState(): HTMLElement {
    return element(
      "section",
      { class: "empty", hidden: "" },
      element("h1", {}, "Nothing measured yet"),
      element(
        "p",
        {},
        "Set a breakpoint in a PyTorch script, debug it, and step: each line shows what it did to memory.",
      ),
      this.actionButton("Debug Current File", "debugCurrentFile", "primary"),
      element("p", {}, "Or run it without a debugger, while each line and the timeline fill in."),
      this.actionButton("Run and Record", "runAndRecord"),
      element("p", {}, "Or let Memstep run the program, watch its training loop, and name what leaks."),
      this.actionButton("Scan for Leaks", "scanForLeaks"),
    );
  }

  private actionButton(label: string, action: PageAction, className = ""): HTMLButtonElement {
    return button(label, () => this.host.postMessage({ type: "action", action }), { class: className });
  }
}

const WAITING = {
  steps: {
    running: "Waiting for the next stop. Set a breakpoint or pause the program, then step.",
    ended: "The program ended before any stop. Set a breakpoint on a line that runs, and debug it again.",
  },
  run: {
    running: "Waiting for the program to load PyTorch.",
    ended: "The recording ended before any tensor memory was measured. See the program's output.",
  },
  scan: {
    running: "Starting the scan.",
    ended: "The scan ended without a result. The program's output is in the Memstep Scan terminal.",
  },
};

function initialState(snapshotId: string): ViewState {
  return {
    snapshotId,
    tab: "steps",
    device: null,
    zoom: null,
    selection: null,
    latestSampleId: null,
    run: { axis: "iteration", zoom: null, iteration: null, statement: null, place: null },
  };
}
