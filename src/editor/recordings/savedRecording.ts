import { mkdirSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { FORMAT_VERSION } from "../../model/recording";
import { saveFile } from "../../session/files/saveFile";
import type { Snapshot } from "../../webview/protocol";
import type { ShownRecording } from "../shownRecording";

const QUIET_MILLISECONDS = 1000;

/** Keeps the shown recording in the extension's private storage, so that it outlives a reload of the window. */
export class SavedRecording {
  /** Activation does not wait for this, since the recording may be large. */
  readonly restored: Promise<void>;
  private readonly file: string;
  private readonly subscription: { dispose(): void };
  private timer: NodeJS.Timeout | undefined;
  private isRestoring = false;

  constructor(
    private readonly shown: ShownRecording,
    folder: string,
    private readonly onError: (error: unknown) => void,
  ) {
    this.file = join(folder, `shown-v${FORMAT_VERSION}.json`);
    this.restored = this.load();
    this.subscription = shown.onChange(() => {
      if (this.isRestoring) return;
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.save(), QUIET_MILLISECONDS);
    });
  }

  dispose(): void {
    this.shown.flush();
    this.subscription.dispose();
    if (this.timer) this.save();
  }

  private async load(): Promise<void> {
    try {
      const text = await readFile(this.file, "utf8");
      if (this.shown.recorder) return;
      const snapshot = JSON.parse(text) as Snapshot;
      this.isRestoring = true;
      // Whatever was running ended with the window.
      this.shown.restore({ ...snapshot, entries: [...snapshot.entries, { type: "end" }] });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") this.onError(error);
    } finally {
      this.isRestoring = false;
    }
  }

  // Synchronous, since the last save happens while the extension host shuts down.
  private save(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    try {
      if (this.shown.recording.program === "") return rmSync(this.file, { force: true });
      mkdirSync(dirname(this.file), { recursive: true });
      saveFile(this.file, JSON.stringify(this.shown.snapshot()), 0o600);
    } catch (error) {
      this.onError(error);
    }
  }
}
