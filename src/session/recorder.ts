import { applyEntry, emptyRecording, type Entry, type Recording } from "../model/recording";

/** Owns one recording as it grows, and tells listeners of each entry after applying it. */
export class Recorder {
  readonly recording: Recording = emptyRecording();
  private readonly listeners = new Set<(entry: Entry) => void>();

  add(entry: Entry): void {
    applyEntry(this.recording, entry);
    for (const listener of this.listeners) listener(entry);
  }

  /** Returns a function that removes the listener. */
  onEntry(listener: (entry: Entry) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}
