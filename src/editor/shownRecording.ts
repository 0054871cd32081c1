import { randomUUID } from "node:crypto";
import { lineHistories, type LineHistories } from "../analysis/lineHistories";
import { applyEntry, emptyRecording, entriesOf, type Entry, type Recording } from "../model/recording";
import type { ScanReport } from "../model/scanReport";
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
  private id: string = randomUUID();
  private cachedHistories: LineHistories | undefined;
  private pending: Entry[] = [];
  private timer: NodeJS.Timeout | undefined;
  private followed: { recorder: Recorder; unsubscribe(): void } | undefined;
  private readonly listeners = new Set<(change: Change) => void>();

  get histories(): LineHistories {
    return (this.cachedHistories ??= lineHistories(this.recording.samples));
  }

  onChange(listener: (change: Change) => void): { dispose(): void } {
    this.listeners.add(listener);
    return { dispose: () => this.listeners.delete(listener) };
  }

  follow(recorder: Recorder, previousScan: ScanReport | null = null): void {
    if (this.followed?.recorder === recorder) return;
    this.followed?.unsubscribe();
    this.followed = { recorder, unsubscribe: recorder.onEntry((entry) => this.enqueue(entry)) };
    this.restore({ id: randomUUID(), entries: entriesOf(recorder.recording), previousScan });
  }

  /** Forgets what was measured. A program that still runs keeps its sources, and goes on adding samples. */
  clear(): void {
    this.flush();
    const { recording } = this;
    const kept = recording.ended ? emptyRecording() : { ...recording, samples: [], notices: [], scan: null };
    this.restore({ id: randomUUID(), entries: entriesOf(kept), previousScan: null });
  }

  snapshot(): Snapshot {
    return { id: this.id, entries: entriesOf(this.recording), previousScan: this.previousScan };
  }

  restore({ id, entries, previousScan }: Snapshot): void {
    this.id = id;
    this.previousScan = previousScan;
    this.pending = [];
    this.recording = emptyRecording();
    this.apply(entries, { type: "replaced" });
  }

  /** Applies the entries that are waiting for their batch. */
  flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const entries = this.pending.splice(0);
    if (entries.length > 0) this.apply(entries, { type: "grew", entries });
  }

  dispose(): void {
    this.followed?.unsubscribe();
    clearTimeout(this.timer);
  }

  private enqueue(entry: Entry): void {
    this.pending.push(entry);
    this.timer ??= setTimeout(() => this.flush(), BATCH_MILLISECONDS);
  }

  private apply(entries: Entry[], change: Change): void {
    for (const entry of entries) applyEntry(this.recording, entry);
    this.cachedHistories = undefined;
    for (const listener of this.listeners) listener(change);
  }
}

/** True when `change` may have altered what entries of these types record. */
export function touches(change: Change, ...types: Entry["type"][]): boolean {
  return change.type === "replaced" || change.entries.some((entry) => types.includes(entry.type));
}
