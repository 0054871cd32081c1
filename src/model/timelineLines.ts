// A run of days is a million timeline entries that differ only in their points. Reading just those, where they are
// written in Memstep's own order, is several times as fast as parsing and checking each entry.
import type { Entry } from "./recording";
import { decodeEntry } from "./recordingFile";
import type { Timeline, TimelinePoint } from "./run";

const NUMBER = String.raw`(?:0|[1-9]\d{0,14})(?:\.\d+)?`;
const POINT = new RegExp(
  String.raw`\{"iteration":${NUMBER},"seconds":${NUMBER},"allocatedBytes":${NUMBER},"floorBytes":(?:${NUMBER}|null),"peakBytes":${NUMBER},"reservedBytes":(?:${NUMBER}|null)\}[,\]]`,
  "y",
);
const START = /^\{"type":"timeline","timeline":\{"device":"[\w:]*",(?:"rank":\d+,)?"capacityBytes":\w+,"points":\[/;
const MAX_SHAPES = 64;
const [ZERO, NINE, DOT, LETTER_N] = [48, 57, 46, 110];

/** An entry without its points. */
interface Shape {
  start: string;
  end: string;
  timeline: Timeline;
}

export class TimelineLines {
  private shapes: Shape[] = [];
  private line = "";
  private at = 0;

  /** Gives what `decodeEntry` would, or null for a line that is left to that. */
  decode(line: string): Entry | null {
    const start = START.exec(line)?.[0];
    if (!start) return null;
    this.line = line;
    this.at = start.length;
    const points: TimelinePoint[] = [];
    do {
      POINT.lastIndex = this.at;
      if (!POINT.test(line)) return null;
      points.push(this.point());
      this.at = POINT.lastIndex;
    } while (line[this.at - 1] === ",");
    const shape = this.shape(start, line.slice(this.at - 1));
    return shape && { type: "timeline", timeline: { ...shape.timeline, points } };
  }

  private shape(start: string, end: string): Shape | null {
    const known = this.shapes.find((shape) => shape.start === start && shape.end === end);
    if (known) return known;
    const entry = /^\](,"rank":\d+)?\}\}\r?$/.test(end) ? decodeEntry(start + end) : null;
    if (entry?.type !== "timeline") return null;
    const shape = { start, end, timeline: entry.timeline };
    this.shapes = [shape, ...this.shapes.slice(0, MAX_SHAPES)];
    return shape;
  }

  private point(): TimelinePoint {
    return {
      iteration: this.value("iteration") ?? 0,
      seconds: this.value("seconds") ?? 0,
      allocatedBytes: this.value("allocatedBytes") ?? 0,
      floorBytes: this.value("floorBytes"),
      peakBytes: this.value("peakBytes") ?? 0,
      reservedBytes: this.value("reservedBytes"),
    };
  }

  private value(key: string): number | null {
    const { line } = this;
    const from = this.at + key.length + ',"":'.length;
    let [at, value] = [from, 0];
    for (let code; (code = line.charCodeAt(at)) >= ZERO && code <= NINE; at++) value = value * 10 + (code - ZERO);
    if (line.charCodeAt(at) === DOT) {
      while (line[at] !== "," && line[at] !== "}") at++;
      value = Number(line.slice(from, at));
    }
    const isNull = line.charCodeAt(from) === LETTER_N;
    this.at = isNull ? from + "null".length : at;
    return isNull ? null : value;
  }
}
