import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { FORMAT_VERSION } from "../../model/recording";
import type { Snapshot } from "../../webview/protocol";
import type { ShownRecording } from "../shownRecording";

const QUIET_MILLISECONDS = 1000;

/** Keeps the shown recording in the extension's private storage, so that it outlives a reload of the window. */
export class SavedRecording {
  private readonly file: string;
  private readonly subscription: { dispose(): void };
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly shown: ShownRecording,
    folder: string,
    private readonly onError: (error: unknown) => void,
  ) {
    this.file = join(folder, `shown-v${FORMAT_VERSION}.json`);
    this.load();
    this.subscription = shown.onChange(() => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.save(), QUIET_MILLISECONDS);
    });
  }

  dispose(): void {
    this.shown.flush();
    this.subscription.dispose();
    if (this.timer) this.save();
  }

  private load(): void {
    try {
      const snapshot = JSON.parse(readFileSync(this.file, "utf8")) as Snapshot;
      // Whatever was running ended with the window.
      this.shown.restore({ ...snapshot, entries: [...snapshot.entries, { type: "end" }] });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") this.onError(error);
    }
  }

  // Synchronous, since the last save happens while the extension host shuts down.
  private save(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    try {
      if (this.shown.recording.program === "") return rmSync(this.file, { force: true });
      mkdirSync(dirname(this.file), { recursive: true });
      writeFileSync(`${this.file}.part`, JSON.stringify(this.shown.snapshot()), { mode: 0o600 });
      renameSync(`${this.file}.part`, this.file);
    } catch (error) {
      this.onError(error);
    }
  }
}
