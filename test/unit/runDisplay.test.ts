import assert from "node:assert/strict";
import { test } from "node:test";
import { hintFor } from "../../src/analysis/lineHints";
import { floorWarning, formatSeconds } from "../../src/analysis/timelineWording";
import { breakpointsText, readTypedSize } from "../../src/editor/debugging/breakpointWording";
import { ShownRecording } from "../../src/editor/shownRecording";
import { hoverText } from "../../src/editor/source/hoverText";
import { statusOf } from "../../src/editor/statusText";
import type { Entry } from "../../src/model/recording";
import type { LineTotal } from "../../src/model/run";
import { Recorder } from "../../src/session/recorder";
import { timelineSeries } from "../../src/webview/run/timelineSeries";
import {
  FILE,
  mark,
  MIB,
  reading,
  recordingOf,
  runOn,
  sampled,
  stepOver,
  timeline,
  total,
} from "../editor/support/canned";

const totals = (...lines: LineTotal[]): Entry => ({ type: "lineTotals", lines });

function shownAfter(...entries: Entry[]): ShownRecording {
  const [shown, recorder] = [new ShownRecording(), new Recorder()];
  shown.follow(recorder);
  for (const entry of entries) recorder.add(entry);
  shown.flush();
  // As after a reload of the window, which must keep what came before the last stop apart from what came after.
  const restored = new ShownRecording();
  restored.restore(shown.snapshot());
  return restored;
}

function historyOf(line: number, ...entries: Entry[]) {
  const history = shownAfter(...entries)
    .histories.get(FILE)
    ?.get(line);
  assert.ok(history, `line ${line} has no history`);
  return history;
}

const steady = (line: number, rest: Partial<LineTotal> = {}) => total(line, { typicalBytes: 2 * MIB, ...rest });
const hintOfTotals = (...lines: LineTotal[]) => hintFor(historyOf(1, totals(...lines)))?.text;

test("a hint from totals is the typical execution, and tells apart those that differ", () => {
  const text = (rest: Partial<LineTotal>) => hintOfTotals(steady(1, rest));
  assert.equal(text({ hits: 2048, sampled: true }), "+2.0 MiB");
  assert.equal(text({ firstBytes: 2 * MIB + 512 }), "+2.0 MiB");
  assert.equal(text({ typicalBytes: 0, firstBytes: 6 * MIB }), "+6.0 MiB at first, then 0 B");
  assert.equal(text({ typicalBytes: 0, firstBytes: MIB, replacedBytes: MIB }), "1.0 MiB made and freed");
  assert.equal(text({ typicalBytes: 0, highestBytes: MIB }), "0 B, at times +1.0 MiB");
  assert.equal(text({ firstBytes: 4 * MIB, highestBytes: 4 * MIB }), "+2.0 MiB, at times +4.0 MiB");
  assert.equal(text({ firstBytes: MIB, lowestBytes: MIB }), "+2.0 MiB, at times +1.0 MiB");
  assert.equal(text({ firstBytes: 2 * MIB + 8192 }), "+2.0 MiB");
  assert.equal(text({ typicalBytes: 0, peakBytes: 9 * MIB, steadyPeakBytes: 8 * MIB }), "0 B (peak +8.0 MiB)");
  const withoutGradients = { typicalBytes: 0, isEvaluation: true, ranFirst: true };
  assert.equal(text({ firstBytes: 0, withoutGradients }), "+2.0 MiB; 0 B in evaluation");
  const higher = { withoutGradients: { ...withoutGradients, peakBytes: 9 * MIB }, steadyPeakBytes: 4 * MIB };
  assert.equal(text(higher), "+2.0 MiB (peak +4.0 MiB); 0 B (peak +9.0 MiB) in evaluation");
  assert.equal(text({ typicalBytes: 0 }), undefined);
});

test("an older recording has only sums, and its mean is called one", () => {
  assert.equal(hintOfTotals(total(1, { typicalBytes: undefined })), "+2.0 MiB");
  assert.equal(hintOfTotals(total(1, { largestBytes: 20 * MIB, typicalBytes: undefined })), "+2.0 MiB on average");
});

test("totals of devices and processes are named, bounded and never summed", () => {
  assert.equal(hintOfTotals(steady(1, { device: "cpu", typicalBytes: -MIB }), steady(1)), "+2.0 MiB · cpu −1.0 MiB");
  assert.equal(hintOfTotals(steady(1, { device: "cpu", typicalBytes: 8 }), steady(1)), "+2.0 MiB");
  const ranks = [0, 1, 2, 3].map((rank) => steady(1, { rank, device: `cuda:${rank}` }));
  assert.match(hintOfTotals(...ranks)!, /^cuda:0 rank 0 \+2\.0 MiB · .* cuda:2 rank 2 \+2\.0 MiB · …$/);
});

test("a step leads until the program has run on and the line has run again", () => {
  const hint = (...entries: Entry[]) => hintFor(historyOf(3, ...entries))?.text;
  const stepped = sampled(stepOver(0, 3, reading(4)));
  const continued = sampled(runOn(1, 4, 9, reading(0)));
  assert.equal(hint(totals(steady(3)), timeline({ count: 50 }), ...stepped), "+4 B");
  assert.equal(hint(totals(steady(3)), ...stepped, timeline({ count: 50 })), "+2.0 MiB");
  assert.equal(hint(totals(steady(3)), ...stepped, ...continued), "+2.0 MiB");
  assert.equal(hint(totals(steady(3, { hits: 1 })), ...stepped, ...continued), "+4 B");
  assert.equal(hint(totals(steady(3)), ...stepped, ...continued, ...sampled(stepOver(2, 3, reading(8)))), "+8 B");
});

test("the hover is one table, of the run's figures or of a more recent step", () => {
  const ofRun = totals(steady(3, { ownBytes: 5 * MIB, sampled: true }));
  const hover = (...entries: Entry[]) => hoverText(historyOf(3, ...entries), false).replaceAll("\\", "");
  assert.match(hover(ofRun), /Typical change \| \+2,097,152 B[^]*calls \| \+15,728,640 B[^]*measured \| 10, a sample/);
  const stepped = hover(ofRun, ...sampled(stepOver(0, 3, reading(4))));
  assert.match(stepped, /Change \| \+4 B[^]*Typical over the run \| \+2,097,152 B/);
  assert.ok(stepped.split("\n").every((line) => line.startsWith("|")));
});

test("peaks that were seen in some iterations only are marks, and never a band with spikes", () => {
  const styleOfPeaks = (peaksAreSampled: boolean) => {
    const [drawn] = recordingOf(timeline({ count: 10, peaksAreSampled })).timelines;
    return timelineSeries(drawn!, [], "iteration").find(({ label }) => label.startsWith("Peak"))?.style;
  };
  assert.deepEqual([false, true].map(styleOfPeaks), ["band", "marks"]);
});

test("what is reached after the loop is no iteration's peak", () => {
  const [drawn] = recordingOf(timeline({ count: 10 })).timelines;
  const peaksWith = (peakBytes: number) => {
    const points = [...drawn!.points, { ...drawn!.points.at(-1)!, floorBytes: null, peakBytes }];
    const [band, after] = timelineSeries({ ...drawn!, points }, [], "iteration").slice(1);
    return [new Set(band!.points.map(({ y }) => y)).size, after!.points];
  };
  assert.deepEqual(peaksWith(900 * MIB), [1, [{ x: 11, y: 900 * MIB }]]);
  assert.deepEqual(peaksWith(MIB), [1, []]);
});

test("the warning names the device that would fill first, and projects only from a known capacity", () => {
  const steep = timeline({ count: 100, risePerIteration: 8 * MIB, device: "cpu" });
  const nearlyFull = timeline({ count: 100, risePerIteration: MIB, capacityBytes: 1384 * MIB });
  assert.equal(floorWarning(recordingOf(timeline({ count: 100 }))), null);
  assert.equal(floorWarning(recordingOf(steep)), "The floor on cpu rises by about 8.0 MiB per iteration.");
  assert.match(floorWarning(recordingOf(steep, nearlyFull)) ?? "", /on cuda:0 .* near iteration 1,230\.$/);
});

test("the status bar has the latest of the stop and the timeline", () => {
  const text = (...entries: Entry[]) => {
    const { recording, hasRunOn } = shownAfter(...entries);
    return statusOf(recording, hasRunOn)?.text;
  };
  const stopped = sampled(stepOver(0, 3, reading(4)));
  assert.equal(text(), undefined);
  assert.equal(text(timeline({ count: 50 }), ...stopped), "500.0 MiB cuda:0");
  assert.equal(text(...stopped, timeline({ count: 50 })), "100.0 MiB cuda:0 · iteration 50");
  assert.equal(text(timeline({ count: 50, risePerIteration: MIB })), "150.0 MiB cuda:0 · iteration 50 · rising");
});

test("the capacity is drawn only where it leaves the curve its room, and marks follow the axis", () => {
  const drawn = (capacityBytes: number, label: string) => {
    const { timelines, marks } = recordingOf(timeline({ count: 10, capacityBytes }), mark("finding", 4));
    assert.ok(timelines[0]);
    return timelineSeries(timelines[0], marks, "seconds").find((series) => series.label === label)?.points;
  };
  assert.deepEqual(
    drawn(300 * MIB, "Capacity"),
    [0.5, 5].map((x) => ({ x, y: 300 * MIB })),
  );
  assert.deepEqual(drawn(3000 * MIB, "Capacity"), []);
  assert.deepEqual(drawn(300 * MIB, "Finding"), [{ x: 2, y: 0, text: "A finding" }]);
});

test("times read as on a clock", () => {
  assert.deepEqual([0.25, 59, 119.6, 3723].map(formatSeconds), ["0.25 s", "59 s", "2:00", "1:02:03"]);
});

test("a typed size is read back, or refused with the reason", () => {
  assert.deepEqual(readTypedSize("2GB"), { isValid: true, message: "2,000,000,000 B (1.9 GiB)" });
  assert.equal(readTypedSize("80%").message, "80% of the device's capacity");
  assert.equal(readTypedSize("lots").isValid, false);
  assert.equal(breakpointsText({ allocated: "80%", lineAdds: "1GB" }), "memory > 80% · line adds > 1GB");
  assert.equal(breakpointsText({}), "");
});
