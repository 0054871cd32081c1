import type { Launch } from "../model/launch";
import { applyEntry, emptyRecording, type Entry, type Recording } from "../model/recording";
import { Listeners } from "./listeners";

/** Owns one recording as it grows, and tells listeners of each entry after applying it. */
export class Recorder {
  readonly recording: Recording = emptyRecording();
  private readonly listeners = new Listeners<Entry>();

  /** The program's arguments may hold secrets, so they stay out of the recording, which is shared. */
  constructor(readonly args?: Launch["args"]) {}

  add(entry: Entry): void {
    applyEntry(this.recording, entry);
    this.listeners.fire(entry);
  }

  /** Returns a function that removes the listener. */
  onEntry(listener: (entry: Entry) => void): () => void {
    const subscription = this.listeners.add(listener);
    return () => subscription.dispose();
  }
}
