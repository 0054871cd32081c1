import assert from "node:assert/strict";
import { test } from "node:test";
import { compareRecordings } from "../../src/analysis/comparing/comparison";
import { checkLimits, type Limits } from "../../src/analysis/comparing/limits";
import { deviceFigures } from "../../src/analysis/deviceFigures";
import { recordingOf, type Entry } from "../../src/model/recording";
import { madeUpFinding, madeUpRun, withScan } from "../support/recordings";

const floorsOf = (count: number, floor: (iteration: number) => number) =>
  Array.from({ length: count }, (_, index) => 4096 + floor(index));
const BEFORE: [string, number][] = [
  ["x = load(batch)", 100],
  ["out = model(x)", 800],
  ["kept.append(out.clone())", 64],
  ["step()", 0],
];
const AFTER: [string, number][] = [
  ["cache = warm()", 30],
  ["  x = load(batch)", 100],
  ["out = model(x.half())", 400],
  ["step()", 0],
];

test("lines are matched across edits, and ranked by their change", () => {
  for (const file of ["/job/train.py", "/ci/checkout/train.py", "/job/train_fixed.py"]) {
    const { lines } = compareRecordings(madeUpRun({ lines: BEFORE }), madeUpRun({ lines: AFTER, file }));
    assert.deepEqual(
      lines.map(({ before, after, beforeBytes, afterBytes, textBefore }) => [
        before?.line,
        after?.line,
        beforeBytes,
        afterBytes,
        textBefore,
      ]),
      [
        [2, 3, 800, 400, "out = model(x)"],
        [3, undefined, 64, 0, null],
        [undefined, 1, 0, 30, null],
        [1, 2, 100, 100, null],
        [4, 4, 0, 0, null],
      ],
      file,
    );
    assert.deepEqual([lines[0]!.file, lines[0]!.line], [file, 3]);
  }
});

test("a job's only accelerator is the same one under another number", () => {
  const comparison = compareRecordings(
    madeUpRun({ lines: BEFORE, rise: 500 }),
    madeUpRun({ lines: BEFORE, device: "cuda:3" }),
  );
  assert.deepEqual(
    [comparison.peakBytes, comparison.devices.length, comparison.lines.length],
    [{ before: 1524, after: 1024 }, 1, 4],
  );
});

test("steps compare by each line's mean delta", () => {
  const stepped = (deltas: number[]) =>
    recordingOf([
      { type: "start", version: 1, kind: "steps", program: "train.py" },
      ...deltas.map((deltaBytes, id): Entry => {
        const figures = {
          deltaBytes,
          allocatedBytes: 1000 + deltaBytes,
          reservedBytes: null,
          peakBytes: null,
          collectedBytes: 0,
          debuggerBytes: 0,
        };
        const span = { kind: "line", place: { file: "/job/train.py", line: 7 } } as const;
        return {
          type: "sample",
          sample: { id, reason: "step", stoppedAt: null, span, devices: [{ device: "cpu", ...figures }] },
        };
      }),
    ]);
  const { peakBytes, lines } = compareRecordings(stepped([100, 300]), stepped([50]));
  assert.deepEqual([peakBytes, lines[0]!.beforeBytes, lines[0]!.afterBytes], [{ before: 1300, after: 1050 }, 200, 50]);
});

test("findings are fixed, new or remaining, and an inconclusive scan fixes none", () => {
  const keptAt = (line: number) => ({ file: "/job/train.py", line });
  const before = withScan(madeUpRun({ lines: BEFORE }), [
    madeUpFinding({ holder: "kept[*]", keptAt: keptAt(3) }),
    madeUpFinding({ holder: "a[*]", keptAt: keptAt(1) }),
  ]);
  const after = [
    madeUpFinding({ holder: "renamed[*]", keptAt: keptAt(2) }),
    madeUpFinding({ holder: "cache[*]", keptAt: keptAt(1) }),
  ];
  const { findings } = compareRecordings(before, withScan(madeUpRun({ lines: AFTER }), after));
  assert.deepEqual(
    findings.map((change) => [change.status, change.before?.holder, change.after?.holder]),
    [
      ["new", undefined, "cache[*]"],
      ["remains", "a[*]", "renamed[*]"],
      ["fixed", "kept[*]", undefined],
    ],
  );
  assert.deepEqual(compareRecordings(before, withScan(before, [], "inconclusive")).findings, []);
});

test("growth is a rise that goes on, and not a warm-up, a jump, a plateau or a sawtooth", () => {
  const growth = (count: number, floor: (iteration: number) => number) =>
    deviceFigures(madeUpRun({ floors: floorsOf(count, floor) }))[0]!.growthBytes;
  assert.equal(
    growth(9, (at) => 512 * at),
    512,
  );
  assert.equal(
    growth(200, (at) => 4 * at + (at > 1 ? 1e6 : 0)),
    4,
  );
  assert.equal(
    growth(203, (at) => 512 * Math.max(0, at - 100)),
    512,
  );
  assert.ok(Math.abs(growth(300, (at) => 1000 * Math.floor(at / 10))! - 100) < 5);
  assert.equal(
    growth(100, (at) => (at > 50 ? 1e6 : 0)),
    0,
  );
  assert.equal(
    growth(100, (at) => 512 * Math.min(at, 60)),
    0,
  );
  assert.equal(
    growth(100, (at) => 512 * (at % 7)),
    0,
  );
  assert.equal(
    growth(5, (at) => 512 * at),
    null,
  );
});

test("batches of random sizes are no growth, and a leak shows beside them", () => {
  const growth = (floors: number[]) => deviceFigures(madeUpRun({ floors }))[0]!.growthBytes!;
  for (let seed = 1; seed <= 300; seed++) {
    let state = seed;
    const noise = floorsOf(60, () => 1024 * ((state = (state * 48271) % 2147483647) % 997));
    assert.equal(growth(noise), 0, `seed ${seed}`);
    assert.ok(Math.abs(growth(noise.map((bytes, at) => bytes + 1e5 * at)) / 1e5 - 1) < 0.25, `seed ${seed}`);
  }
  assert.equal(growth(floorsOf(100, (at) => 4 * at + 1e6 * (at % 7))), 4);
});

test("a limit is passed by a byte, and not by an equal figure", () => {
  const run = madeUpRun({ lines: BEFORE, floors: floorsOf(20, (at) => 64 * at), rise: 2 ** 29 });
  const peak = 4096 + 64 * 19 + 2 ** 29;
  const passed = (limits: Limits) => checkLimits(run, limits).breaches.map(({ kind }) => kind);
  assert.deepEqual(
    passed({ maxPeak: { bytes: peak }, maxGrowthBytes: 64, baseline: run, tolerance: { bytes: 0 } }),
    [],
  );
  assert.deepEqual(passed({ maxPeak: { bytes: peak - 1 }, maxGrowthBytes: 63 }), ["peak", "growth"]);
  assert.deepEqual([passed({ maxPeak: { share: 0.5 } }), passed({ maxPeak: { share: 0.51 } })], [["peak"], []]);
  assert.match(
    checkLimits(run, { maxPeak: { bytes: peak - 1 } }).breaches[0]!.message,
    /536,876,224 B.*536,876,223 B.*train.py:2: out = model\(x\)/,
  );
});

test("a baseline names the line that grew, and what cannot be checked is said", () => {
  const { breaches, unchecked } = checkLimits(madeUpRun({ lines: BEFORE, rise: 800 }), {
    baseline: madeUpRun({ lines: AFTER, rise: 400 }),
  });
  assert.deepEqual(
    breaches.map(({ kind, place }) => [kind, place?.line]),
    [["peak", 2]],
  );
  assert.match(unchecked[0]!, /growth on cuda:0 was not checked/);
});
