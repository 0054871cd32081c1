import { judgeStops, type JudgedStop } from "../../analysis/stops/stopGrowth";
import type { GrowthEvidence } from "../../model/growthEvidence";
import { FORMAT_VERSION, type Entry } from "../../model/recording";
import type { ScanReport } from "../../model/scanReport";
import type { Recorder } from "../recorder";
import { Sources } from "../sources";

const MAX_JUDGED_STOPS = 5000;
/** Each verdict carries its whole curve, so they come ever more rarely. */
const STOPS_PER_VERDICT_SHARE = 0.05;

/** Writes the recording of a session without the probe: its samples, their sources, and a verdict on growth. */
export class StopRecorder {
  private readonly sources: Sources;
  private readonly stops: JudgedStop[] = [];
  private unjudged = 0;
  private hasEnded = false;

  constructor(
    private readonly recorder: Recorder,
    program: string,
    private readonly textOf: (path: string) => string | undefined = () => undefined,
  ) {
    this.sources = new Sources(recorder);
    recorder.add({ type: "start", version: FORMAT_VERSION, kind: "steps", program });
  }

  add(entry: Entry, growth?: GrowthEvidence): void {
    if (this.hasEnded) return;
    if (entry.type === "sample") this.keepSource(entry.sample.stoppedAt?.file);
    if (entry.type === "outOfMemory") this.keepSource(entry.oom.file);
    this.recorder.add(entry);
    if (entry.type !== "sample" || !growth) return;
    if (this.stops.push({ ...entry.sample, ...growth }) > MAX_JUDGED_STOPS) this.stops.shift();
    if (++this.unjudged < this.stops.length * STOPS_PER_VERDICT_SHARE) return;
    this.unjudged = 0;
    const report = judgeStops(this.stops);
    if (report && report.summary !== this.recorder.recording.scan?.summary) this.addVerdict(report);
  }

  end(): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    const report = judgeStops(this.stops);
    if (report) this.addVerdict({ ...report, provisional: false });
    this.recorder.add({ type: "end" });
  }

  private addVerdict(report: ScanReport): void {
    for (const { keptAt } of report.findings) this.keepSource(keptAt?.file);
    this.recorder.add({ type: "scan", report });
  }

  private keepSource(file: string | undefined): void {
    if (file === undefined || this.recorder.recording.sources.has(file)) return;
    const text = this.textOf(file);
    if (text === undefined) this.sources.record(file);
    else this.recorder.add({ type: "source", file, text });
  }
}
