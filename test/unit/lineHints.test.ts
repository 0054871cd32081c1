import assert from "node:assert/strict";
import { test } from "node:test";
import { hintFor, toneOf } from "../../src/analysis/lineHints";
import { devicesOf, lineHistories } from "../../src/analysis/lineHistories";
import { hoverText } from "../../src/editor/source/hoverText";
import type { Sample } from "../../src/model/recording";
import { at, FILE, MIB, reading, runOn, stepOver } from "../editor/support/canned";

function historyOf(line: number, samples: Sample[]) {
  const history = lineHistories(samples).get(FILE)?.get(line);
  assert.ok(history, `line ${line} has no history`);
  return history;
}
const hint = (line: number, ...samples: Sample[]) => hintFor(historyOf(line, samples));
const hover = (line: number, ...samples: Sample[]) => hoverText(historyOf(line, samples), false).replaceAll("\\", "");

test("a hint is the line's latest delta", () => {
  const samples = [stepOver(0, 3, reading(MIB)), stepOver(1, 3, reading(-16 * MIB))];
  assert.deepEqual(hint(3, ...samples), { text: "−16.0 MiB", tone: "release" });
});

test("tones go by sign and size", () => {
  const tones = [0, 0.04, 4, MIB, 100 * MIB, -4, -MIB, -100 * MIB].map(toneOf).join(" ");
  assert.equal(tones, "neutral neutral smallGrowth growth largeGrowth smallRelease release largeRelease");
});

test("a peak shows only where it is known and notable, counted from the level before the line", () => {
  const text = (peakBytes: number | null) => hint(3, stepOver(0, 3, reading(64 * MIB, { peakBytes })))?.text;
  assert.equal(text(564 * MIB), "+64.0 MiB (peak +128.0 MiB)");
  assert.equal(text(502 * MIB), "+64.0 MiB");
  assert.equal(text(null), "+64.0 MiB");
  assert.equal(hint(3, stepOver(0, 3, reading(-64 * MIB, { peakBytes: 564 * MIB })))?.text, "−64.0 MiB");
});

test("devices are named and never summed", () => {
  const moved = stepOver(0, 3, reading(-MIB, { device: "cpu" }), reading(MIB), reading(0, { device: "cuda:1" }));
  assert.equal(hint(3, moved)?.text, "cuda:0 +1.0 MiB · cpu −1.0 MiB");
  assert.equal(hintFor(historyOf(3, [moved]), { only: "cpu" })?.text, "−1.0 MiB");
  assert.equal(hintFor(historyOf(3, [moved]), { only: "mps" }), null);
  assert.deepEqual(devicesOf([moved]), ["cuda:0", "cuda:1", "cpu"]);
});

test("a run over many lines is never one line's delta", () => {
  const run = runOn(0, 3, 9, reading(MIB));
  assert.deepEqual([...(lineHistories([run]).get(FILE)?.keys() ?? [])], [9]);
  assert.deepEqual(hint(9, run), { text: "[from train.py:3 to here: +1.0 MiB]", tone: "neutral" });
  assert.match(hover(9, run), /Everything from train.py:3 to train.py:9 \| \+1,048,576 B/);
  assert.equal(hint(9, run, stepOver(1, 9, reading(4)))?.text, "+4 B");
  const toEnd = { ...run, reason: "exit", stoppedAt: null };
  assert.equal(hint(3, toEnd)?.text, "[from here to the program's end: +1.0 MiB]");
});

test("nothing measured gives no hint, rather than 0 B", () => {
  const first: Sample = {
    id: 0,
    reason: "breakpoint",
    stoppedAt: at(1),
    span: { kind: "start" },
    devices: [reading(9)],
  };
  assert.equal(lineHistories([first, stepOver(1, 1)]).size, 0);
});

test("the hover has exact bytes, the collector's and the debugger's share, and no row for what is unknown", () => {
  const text = hover(3, stepOver(0, 3, reading(-MIB, { collectedBytes: 2048, debuggerBytes: 512 })));
  assert.match(text, /Change \| −1,048,576 B \(−1.0 MiB\)/);
  assert.match(text, /garbage collector \| 2,048 B/);
  assert.match(text, /not counted \| \+512 B/);
  assert.doesNotMatch(text, /Peak|unknown/);
});

test("a tensor's name stays text in the hover", () => {
  const text = hoverText(historyOf(3, [stepOver(0, 3, reading(MIB))]), false, () => [["<b>|", "1 B"]]);
  assert.ok(text.includes("\\<b\\>\\|"), text);
});

test("the hover lists a bounded number of earlier executions", () => {
  const text = hover(3, ...Array.from({ length: 100 }, (_, id) => stepOver(id, 3, reading(id))));
  assert.equal(text.match(/\| Earlier, at stop /g)?.length, 3);
  assert.match(text, /stop 98 \| \+98 B/);
});
