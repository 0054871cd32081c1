import { randomUUID } from "node:crypto";
import { recordedHistories, type LineHistories } from "../analysis/lineHistories";
import { hasRunOn, latestIteration } from "../analysis/runPosition";
import { applyEntry, emptyRecording, entriesOf, type Entry, type Recording } from "../model/recording";
import type { ScanReport } from "../model/scanReport";
import { Listeners } from "../session/listeners";
import type { Recorder } from "../session/recorder";
import type { Snapshot } from "../webview/protocol";

const BATCH_MILLISECONDS = 20;

export type Change = { type: "replaced" } | { type: "grew"; entries: Entry[] };

/**
 * The one recording that hints, panel and problems show. It is a copy, so that clearing it leaves the session alone.
 * It grows in batches, so that a held-down F10 costs one redraw for many samples.
 */
export class ShownRecording {
  recording: Recording = emptyRecording();
  previousScan: ScanReport | null = null;
  fromFile = false;
  private iterationAtStop = 0;
  private id: string = randomUUID();
  private cachedHistories: LineHistories | undefined;
  private pending: Entry[] = [];
  private timer: NodeJS.Timeout | undefined;
  private followed: { recorder: Recorder; unsubscribe(): void } | undefined;
  private readonly listeners = new Listeners<Change>();

  /** The live recording that this copies. */
  get recorder(): Recorder | undefined {
    return this.followed?.recorder;
  }

  get hasRunOn(): boolean {
    return hasRunOn(this.recording, this.iterationAtStop);
  }

  get histories(): LineHistories {
    return (this.cachedHistories ??= recordedHistories(this.recording, this.hasRunOn));
  }

  onChange(listener: (change: Change) => void): { dispose(): void } {
    return this.listeners.add(listener);
  }

  follows(recorder: Recorder): boolean {
    return this.followed?.recorder === recorder;
  }

  follow(recorder: Recorder, { previousScan = null, fromFile }: Partial<Omit<Snapshot, "id" | "entries">> = {}): void {
    if (this.follows(recorder)) return;
    this.followed?.unsubscribe();
    this.followed = { recorder, unsubscribe: recorder.onEntry((entry) => this.enqueue(entry)) };
    this.restore({ id: randomUUID(), entries: entriesOf(recorder.recording), previousScan, fromFile });
  }

  /** Forgets what was measured. A program that still runs keeps its sources, and goes on adding to it. */
  clear(): void {
    this.flush();
    const { ended, kind, program, sources, loop, scanProgress } = this.recording;
    const kept = ended ? emptyRecording() : { ...emptyRecording(kind, program), sources, loop, scanProgress };
    this.restore({ id: randomUUID(), entries: entriesOf(kept), previousScan: null, fromFile: this.fromFile });
  }

  snapshot(): Snapshot {
    const { id, previousScan, fromFile, iterationAtStop } = this;
    return { id, entries: entriesOf(this.recording), previousScan, fromFile, iterationAtStop };
  }

  restore({ id, entries, previousScan, fromFile = false, iterationAtStop }: Snapshot): void {
    this.fromFile = fromFile;
    this.id = id;
    this.previousScan = previousScan;
    this.pending = [];
    this.recording = emptyRecording();
    this.apply(entries);
    this.iterationAtStop = iterationAtStop ?? latestIteration(this.recording);
    this.announce({ type: "replaced" });
  }

  /** Applies the entries that are waiting for their batch. */
  flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const entries = this.pending.splice(0);
    if (entries.length === 0) return;
    this.apply(entries);
    this.announce({ type: "grew", entries });
  }

  dispose(): void {
    this.followed?.unsubscribe();
    clearTimeout(this.timer);
  }

  private enqueue(entry: Entry): void {
    this.pending.push(entry);
    this.timer ??= setTimeout(() => this.flush(), BATCH_MILLISECONDS);
  }

  private apply(entries: Entry[]): void {
    for (const entry of entries) {
      applyEntry(this.recording, entry);
      if (entry.type === "sample") this.iterationAtStop = latestIteration(this.recording);
    }
  }

  private announce(change: Change): void {
    this.cachedHistories = undefined;
    this.listeners.fire(change);
  }
}

/** True when `change` may have altered what entries of these types record. */
export function touches(change: Change, ...types: Entry["type"][]): boolean {
  return change.type === "replaced" || change.entries.some((entry) => types.includes(entry.type));
}
