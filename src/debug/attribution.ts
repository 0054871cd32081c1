import type { Place } from "../model/place";
import type { DeviceSample, Sample, Span } from "../model/recording";
import type { Reading } from "../model/probeRecords";
import type { StopReadings } from "../samplers/sampler";

export interface Stop {
  reason: string;
  threadId: number;
  place: Place | null;
  /** The number of frames on the thread's stack. */
  depth: number;
}

/** Turns readings into samples, and decides what ran between them. */
export class Attribution {
  private nextId = 0;
  private previous: Stop | null = null;
  private resume: { command: string; threadId: number } | null = null;
  private readonly allocatedBytes = new Map<string, number>();

  resumed(command: string, threadId: number): void {
    this.resume = { command, threadId };
  }

  /** With null readings, the stop gives no sample. */
  stopped(stop: Stop, readings: StopReadings | null): Sample[] {
    const span = this.spanTo(stop);
    const samples: Sample[] = [];
    if (readings?.cause?.ranNothing) {
      // No sample: a delta of zero would hide that of the line which stopped the program.
    } else if (readings?.atReturn && span.kind !== "start") {
      const from = span.kind === "line" ? span.place : span.from;
      samples.push(this.sample("return", null, this.spanTo(null), readings.atReturn));
      samples.push(this.sample(stop.reason, stop.place, { kind: "range", from }, readings.devices));
    } else if (readings) {
      samples.push(this.sample(stop.reason, stop.place, span, readings.devices));
    } else {
      this.allocatedBytes.clear();
    }
    this.previous = stop;
    this.resume = null;
    return samples;
  }

  /** For a step that ran the program's last line. */
  exited(readings: Reading[]): Sample {
    return this.sample("exit", null, this.spanTo(null), readings);
  }

  /** A null `stop` is the return of the function in which the program was stopped. */
  private spanTo(stop: Stop | null): Span {
    const { previous, resume } = this;
    if (!previous?.place) return { kind: "start" };
    const stepped =
      (resume?.command === "next" || resume?.command === "stepIn") && resume.threadId === previous.threadId;
    // A step may end on a breakpoint. One inside a call, though, cuts a step over that call short.
    const finished =
      !stop ||
      (stop.threadId === previous.threadId &&
        !["pause", "memory", "iteration"].includes(stop.reason) &&
        (stop.reason === "step" ||
          stop.reason === "exception" ||
          stop.depth <= previous.depth + Number(resume?.command === "stepIn")));
    return stepped && finished ? { kind: "line", place: previous.place } : { kind: "range", from: previous.place };
  }

  private sample(reason: string, stoppedAt: Place | null, span: Span, readings: Reading[]): Sample {
    const devices = readings.map(({ resumedAtBytes, ...reading }): DeviceSample => {
      const debuggerBytes = resumedAtBytes - (this.allocatedBytes.get(reading.device) ?? resumedAtBytes);
      this.allocatedBytes.set(reading.device, reading.allocatedBytes);
      return { ...reading, deltaBytes: reading.allocatedBytes - resumedAtBytes, debuggerBytes };
    });
    return { id: this.nextId++, reason, stoppedAt, span, devices };
  }
}
