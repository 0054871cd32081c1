import { fileName, type Place } from "../model/place";
import { applyEntry, emptyRecording, type Entry } from "../model/recording";
import type { ScanReport } from "../model/scanReport";
import { button, element, fill, setText } from "./dom";
import type { Host, ViewState } from "./host";
import type { HostMessage, PageAction } from "./protocol";
import { ScanView } from "./scanView";
import { StepsView } from "./stepsView";

/** Keeps a copy of the host's recording, and draws it at most once a frame. */
export class Page {
  private recording = emptyRecording();
  private previousScan: ScanReport | null = null;
  private state: ViewState;
  private drawPending = false;

  private readonly title = element("h1");
  private readonly status = element("span", { class: "status" });
  private readonly notices = element("ul", { class: "notices", "aria-label": "Notices" });
  private readonly tabs = {
    steps: button("Steps", () => this.change({ tab: "steps" }), { class: "tab" }),
    scan: button("Scan", () => this.change({ tab: "scan" }), { class: "tab" }),
  };
  private readonly cancelButton = this.actionButton("Cancel Scan", "cancelScan");
  private readonly againButton = this.actionButton("Scan Again", "scanAgain");
  private readonly clearButton = this.actionButton("Clear", "clear");
  private readonly header = element("header", { hidden: "" });
  private readonly waiting = element("p", { class: "waiting", hidden: "" });
  private readonly empty = this.emptyState();
  private readonly steps: StepsView;
  private readonly scan: ScanView;

  constructor(
    root: HTMLElement,
    private readonly host: Host,
  ) {
    this.state = host.getState() ?? initialState("");
    const reveal = ({ file, line }: Place) => host.postMessage({ type: "reveal", place: { file, line } });
    const applyFix = ({ file, line }: Place) => host.postMessage({ type: "applyFix", place: { file, line } });
    this.steps = new StepsView({ reveal, change: (state) => this.change(state) });
    this.scan = new ScanView({ reveal, applyFix });
    this.steps.node.hidden = this.scan.node.hidden = true;
    const actions = [this.tabs.steps, this.tabs.scan, this.cancelButton, this.againButton, this.clearButton];
    fill(this.header, this.title, this.status, ...actions);
    fill(root, this.header, this.notices, this.empty, this.waiting, this.steps.node, this.scan.node);
  }

  receive(message: HostMessage): void {
    if (message.type === "snapshot") {
      const { id, entries, previousScan } = message.snapshot;
      this.recording = emptyRecording();
      this.previousScan = previousScan;
      for (const entry of entries) applyEntry(this.recording, entry);
      if (id !== this.state.snapshotId) this.state = initialState(id);
    } else {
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
    applyEntry(this.recording, entry);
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
    const { program, samples, notices, scan, scanProgress, ended, kind } = this.recording;
    const has = { steps: samples.length > 0, scan: scan !== null || scanProgress !== null };
    const tab = ([this.state.tab, "steps", "scan"] as const).find((name) => has[name]);

    this.header.hidden = program === "";
    this.empty.hidden = program !== "";
    setText(this.title, fileName(program));
    setText(this.status, ended ? "ended" : scanProgress ? "scanning" : "live");
    for (const [name, node] of Object.entries(this.tabs)) {
      node.hidden = !(has.steps && has.scan);
      node.setAttribute("aria-pressed", String(name === tab));
    }
    this.cancelButton.hidden = scanProgress === null;
    this.againButton.hidden = scanProgress !== null || tab !== "scan";
    this.clearButton.hidden = scanProgress !== null;
    fill(this.notices, ...notices.map((notice) => element("li", {}, notice)));
    this.waiting.hidden = program === "" || tab !== undefined;
    setText(this.waiting, WAITING[kind][ended ? "ended" : "running"]);

    this.steps.node.hidden = tab !== "steps";
    this.scan.node.hidden = tab !== "scan";
    if (tab === "steps") this.steps.render(this.recording, this.state);
    if (tab === "scan") this.scan.render(this.recording, this.previousScan);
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
  scan: {
    running: "Starting the scan.",
    ended: "The scan ended without a result. The program's output is in the Memstep Scan terminal.",
  },
};

function initialState(snapshotId: string): ViewState {
  return { snapshotId, tab: "steps", device: null, zoom: null, selection: null, latestSampleId: null };
}
