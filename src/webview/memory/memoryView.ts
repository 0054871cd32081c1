import { destination } from "../../analysis/lineHints";
import { formatCount } from "../../analysis/sizes";
import { compareDevices } from "../../model/device";
import type { DeviceInventory } from "../../model/inventory";
import type { Recording } from "../../model/recording";
import type { MemoryIntents, MemorySection, MemoryState, ViewState } from "../host";
import { caveats, Quoter } from "../parts/cardParts";
import { Choice } from "../parts/choice";
import { button, changeDetector, element, fill, setChoices, setText, swapView } from "../parts/dom";
import { breakdown } from "./breakdown";
import { caughtErrors, outOfMemoryCard } from "./outOfMemoryCard";
import { PeakView } from "./peakView";
import type { Questions } from "./questions";
import { TensorsView } from "./tensorsView";

const SECTION_LABELS: Record<MemorySection, string> = {
  tensors: "Tensors",
  changes: "Changes",
  breakdown: "Breakdown",
  peak: "Peak",
  errors: "Out of Memory",
};

/** Those that have something to show, or that a stopped program could fill. */
export function memorySections(recording: Recording, { hasPaused }: Questions): MemorySection[] {
  const { inventory, peaks, oom, caughtOoms } = recording;
  const has: Record<MemorySection, boolean | undefined> = {
    tensors: hasPaused || inventory !== null,
    changes: hasPaused || inventory?.devices.some(({ sinceStop, sinceMark }) => sinceStop ?? sinceMark),
    breakdown: hasPaused || inventory !== null,
    peak: hasPaused || peaks.length > 0,
    errors: oom !== null || caughtOoms.length > 0,
  };
  return (Object.keys(has) as MemorySection[]).filter((section) => has[section]);
}

/** What the memory is used for: at a stop, at an iteration's peak, and when it ran out. */
export class MemoryView {
  readonly node: HTMLElement;
  private readonly sections: Choice<MemorySection>;
  private readonly deviceChoice = element("select", { "aria-label": "Device" });
  private readonly status = element("span", { role: "status" });
  private readonly refreshButton = button("Refresh", () => this.questions.ask("takeInventory"));
  private readonly peakButton = button("Measure the Peak", () => this.questions.ask("measurePeak"));
  private readonly statusBar = element("div", { class: "moment" }, this.status, this.refreshButton, this.peakButton);
  private readonly missing = element("div", { class: "missing" });
  private readonly content = element("div", { class: "content" });
  private readonly breakdown = element("div", { class: "sheet prose" });
  private readonly errors = element("div", { class: "sheet prose" });
  private readonly tensors: TensorsView;
  private readonly peak: PeakView;
  private readonly changed = { missing: changeDetector(), breakdown: changeDetector(), errors: changeDetector() };

  constructor(
    private readonly questions: Questions,
    private readonly intents: MemoryIntents,
  ) {
    this.sections = new Choice("Memory", SECTION_LABELS, (section) => intents.changeMemory({ section }));
    this.tensors = new TensorsView(questions, intents);
    this.peak = new PeakView(intents);
    this.deviceChoice.addEventListener("change", () => intents.change({ device: this.deviceChoice.value }));
    this.peakButton.title = "Runs the next whole iteration, and pauses again";
    const toolbar = element("div", { class: "toolbar" }, this.sections.node, this.deviceChoice, this.statusBar);
    this.node = element("section", { class: "memory", "aria-label": "Memory" }, toolbar, this.missing, this.content);
  }

  render(recording: Recording, { device, memory }: ViewState): void {
    const offered = memorySections(recording, this.questions);
    const section = offered.includes(memory.section) ? memory.section : (offered[0] ?? "tensors");
    const { hasPaused, paused } = this.questions;
    this.sections.relabel("tensors", recording.fromSnapshot ? "Survivors" : SECTION_LABELS.tensors);
    this.sections.render(section, offered);
    this.statusBar.hidden = this.deviceChoice.hidden = section === "errors";
    this.peakButton.hidden = !hasPaused || section !== "peak";
    this.refreshButton.hidden = !hasPaused || section === "peak";
    this.refreshButton.disabled = this.peakButton.disabled = !paused;
    this.missing.hidden = section === "errors" || section === "peak";
    if (section === "errors") this.renderErrors(recording);
    else if (section === "peak") this.renderPeak(recording, device, memory);
    else this.renderInventory(recording, device, { ...memory, section });
  }

  private renderInventory(recording: Recording, device: string | null, state: MemoryState): void {
    const { inventory, samples } = recording;
    const isCurrent = inventory?.sampleId === (samples.at(-1)?.id ?? null);
    if (!isCurrent) this.questions.wantInventory();
    const chosen = this.chooseDevice(inventory?.devices ?? [], device);
    this.renderMoment(recording, isCurrent);
    if (this.changed.missing(chosen)) fill(this.missing, caveats(chosen?.missing ?? []));
    if (!chosen) return this.show(inventory ? "No device holds a tensor." : "");
    if (state.section === "breakdown") return this.renderBreakdown(chosen);
    this.show(this.tensors.node);
    this.tensors.render(recording, chosen, state, isCurrent);
  }

  /** Says which stop the inventory is of, and whether the program has moved on. */
  private renderMoment({ inventory, samples, fromSnapshot }: Recording, isCurrent: boolean): void {
    const { waiting, failures, paused, hasPaused } = this.questions;
    const failure = failures.get("takeInventory") ?? failures.get("mark");
    const sample = samples.findLast(({ id }) => id === inventory?.sampleId);
    const moment = sample ? `stop ${formatCount(sample.id)}, ${destination(sample)}` : "an earlier moment";
    const isStale = inventory !== null && (!isCurrent || (hasPaused && !paused));
    const isTaking = waiting.has("takeInventory") || waiting.has("mark");
    const sentences = [
      isStale ? `Out of date: from ${moment}.` : sample && `At ${moment}.`,
      fromSnapshot && "Alive when the snapshot was taken.",
      isTaking ? "Listing tensors…" : failure,
      !inventory && !paused && "Pause the program to list its tensors.",
    ];
    this.setStatus(sentences.filter(Boolean).join(" "), isStale, failure !== undefined);
  }

  private renderBreakdown(inventory: DeviceInventory): void {
    const { device, parts, capacityBytes } = inventory;
    this.show(this.breakdown);
    if (!this.changed.breakdown(inventory)) return;
    const title = device.startsWith("cuda") ? `Why nvidia-smi shows more on ${device}` : `What fills ${device}`;
    fill(this.breakdown, element("h2", {}, title), breakdown(device, parts, capacityBytes));
  }

  private renderPeak(recording: Recording, device: string | null, { peakBy }: MemoryState): void {
    const failure = this.questions.failures.get("measurePeak");
    const peak = this.chooseDevice(recording.peaks, device);
    const progress = this.questions.waiting.has("measurePeak") ? "Running one iteration…" : "";
    this.setStatus(failure ?? progress, false, failure !== undefined);
    if (!peak)
      return this.show("Measure the Peak runs the next whole iteration, and shows what was alive at its high point.");
    this.show(this.peak.node);
    this.peak.render(peak, recording, peakBy);
  }

  private renderErrors(recording: Recording): void {
    const { oom, caughtOoms, sources } = recording;
    this.setStatus("", false, false);
    this.show(this.errors);
    if (!this.changed.errors(oom, caughtOoms.at(-1), sources.size)) return;
    const quoter = new Quoter(recording, (place) => this.intents.open(place));
    fill(this.errors, oom && outOfMemoryCard(oom, quoter), ...caughtErrors(caughtOoms, quoter));
  }

  private chooseDevice<Item extends { device: string }>(items: Item[], wanted: string | null): Item | undefined {
    const sorted = items.toSorted((a, b) => compareDevices(a.device, b.device));
    const chosen = sorted.find(({ device }) => device === wanted) ?? sorted[0];
    const names = sorted.map(({ device }) => device);
    setChoices(this.deviceChoice, names, chosen?.device);
    return chosen;
  }

  private setStatus(text: string, isStale: boolean, isFailure: boolean): void {
    setText(this.status, text);
    this.status.classList.toggle("failure", isFailure);
    this.node.classList.toggle("stale", isStale);
  }

  private show(content: HTMLElement | string): void {
    swapView(this.content, typeof content === "string" ? element("p", { class: "placeholder" }, content) : content);
  }
}
