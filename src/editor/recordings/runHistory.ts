import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { encodeRecording } from "../../model/recordingFile";
import { saveFile } from "../../session/files/saveFile";
import type { Recorder } from "../../session/recorder";
import { argumentsText } from "../launching/plainLaunch";
import { hasMeasurements, runName, runOutcome } from "./runWording";

export const MAX_RUNS = 20;
const MAX_BYTES = 256 * 2 ** 20;
const SAVE_MILLISECONDS = 2000;
/** A large recording is saved less often, so that saving takes no more than this share of the time. */
const SAVING_SHARE = 0.02;
const SUMMARY_FILE = "summary.json";

const summarySchema = z.object({
  name: z.string(),
  program: z.string(),
  args: z.optional(z.string()),
  outcome: z.string(),
  startedAt: z.number(),
});

export interface RecentRun extends z.infer<typeof summarySchema> {
  file: string;
}

interface TrackedRun {
  folder: string;
  startedAt: number;
  timer?: NodeJS.Timeout;
  delayMs: number;
}

/** Keeps the latest runs as recordings, each in a folder of its own, and up to date while they grow. */
export class RunHistory {
  private readonly runs = new WeakMap<Recorder, TrackedRun>();
  private readonly unsaved = new Set<Recorder>();

  constructor(
    private readonly folder: string,
    private readonly onError: (error: unknown) => void,
  ) {}

  track(recorder: Recorder): void {
    if (this.runs.has(recorder)) return;
    const startedAt = Date.now();
    const folder = join(this.folder, uniqueName(startedAt));
    const run: TrackedRun = { folder, startedAt, delayMs: SAVE_MILLISECONDS };
    this.runs.set(recorder, run);
    const changed = () => {
      this.unsaved.add(recorder);
      if (recorder.recording.ended) this.save(recorder);
      else run.timer ??= setTimeout(() => this.save(recorder), run.delayMs);
    };
    recorder.onEntry(changed);
    changed();
  }

  /** Newest first. */
  list({ except }: { except?: Recorder } = {}): RecentRun[] {
    this.flush();
    const folders = this.folders().filter((folder) => !except || folder !== this.runs.get(except)?.folder);
    return folders.flatMap((folder) => {
      try {
        const summary = summarySchema.parse(JSON.parse(readFileSync(join(folder, SUMMARY_FILE), "utf8")));
        return { ...summary, file: join(folder, summary.name) };
      } catch {
        return []; // Another window is writing or removing it.
      }
    });
  }

  clear(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Synchronous, since the last save happens while the extension host shuts down. */
  flush(): void {
    for (const recorder of this.unsaved) this.save(recorder);
  }

  dispose(): void {
    this.flush();
  }

  private save(recorder: Recorder): void {
    const run = this.runs.get(recorder);
    if (!run) return;
    clearTimeout(run.timer);
    run.timer = undefined;
    this.unsaved.delete(recorder);
    const { recording } = recorder;
    if (!hasMeasurements(recording)) return;
    const { folder, startedAt } = run;
    const began = performance.now();
    try {
      const name = `${runName(recording, startedAt)}.memstep`;
      const summary = {
        name,
        program: recording.program,
        args: argumentsText(recorder.args),
        outcome: runOutcome(recording),
        startedAt,
      };
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      saveFile(join(folder, name), encodeRecording(recording), 0o600);
      saveFile(join(folder, SUMMARY_FILE), JSON.stringify(summary), 0o600);
      this.prune(folder);
    } catch (error) {
      this.onError(error);
    }
    run.delayMs = Math.max(SAVE_MILLISECONDS, (performance.now() - began) / SAVING_SHARE);
  }

  private folders(): string[] {
    if (!statSync(this.folder, { throwIfNoEntry: false })) return [];
    const names = readdirSync(this.folder).filter((name) => /^\d+-\w+$/.test(name));
    return names
      .sort()
      .reverse()
      .map((name) => join(this.folder, name));
  }

  private prune(kept: string): void {
    let bytes = folderBytes(kept);
    const others = this.folders().filter((folder) => folder !== kept);
    for (const [index, folder] of others.entries()) {
      bytes += folderBytes(folder);
      if (index + 1 >= MAX_RUNS || bytes > MAX_BYTES) rmSync(folder, { recursive: true, force: true });
    }
  }
}

/** Sorts by time, and differs between windows that share a storage folder. */
function uniqueName(time: number): string {
  return `${String(time).padStart(15, "0")}-${randomBytes(4).toString("hex")}`;
}

function folderBytes(folder: string): number {
  return readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
}
