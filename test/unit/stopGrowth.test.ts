import fc from "fast-check";
import assert from "node:assert/strict";
import { test } from "node:test";
import { judgeStops, type JudgedStop } from "../../src/analysis/stops/stopGrowth";

const MiB = 1 << 20;
const times = <T>(count: number, each: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => each(index));

function judge(
  levels: (number | [line: number, bytes: number])[],
  garbage: JudgedStop["garbage"] = "excluded",
  device = "heap",
) {
  return judgeStops(
    levels.map((level, id) => {
      const [line, allocatedBytes] = typeof level === "number" ? [1, level] : level;
      const unknown = { reservedBytes: null, peakBytes: null, deltaBytes: 0, collectedBytes: 0, debuggerBytes: 0 };
      const stoppedAt = { file: "/a.lua", line };
      return {
        id,
        reason: "breakpoint",
        stoppedAt,
        span: { kind: "range", from: stoppedAt },
        garbage,
        devices: [{ device, allocatedBytes, ...unknown }],
      };
    }),
  );
}

test("too few stops give no verdict, and say how many more it takes", () => {
  assert.equal(judge([0, MiB]), null);
  const report = judge(times(5, (pass) => pass * MiB));
  assert.equal(report?.verdict, "inconclusive");
  assert.match(report.summary, /7 more times/);
});

test("a steady rise is a leak at its exact rate, whatever the warm-up took", () => {
  const report = judge(
    times(12, (pass) => Math.min(pass, 2) * 900 * MiB + pass * 512),
    "excluded",
    "cuda",
  );
  assert.deepEqual(
    report?.findings.map(({ bytesPerIteration }) => bytesPerIteration),
    [512],
  );
});

test("a rise in the driver's coarse steps is a leak", () => {
  assert.equal(
    judge(
      times(41, (pass) => Math.floor(pass / 4) * 2 * MiB),
      "excluded",
      "gpu:0",
    )?.findings[0]?.bytesPerIteration,
    MiB / 2,
  );
});

test("growth that levels off is a plateau, with or without a debugger's noise", () => {
  const noise = fc.array(fc.integer({ min: 0, max: 400 }), { minLength: 80, maxLength: 80 });
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 30 }),
      fc.integer({ min: 11, max: 40 }),
      noise,
      fc.constantFrom(0, 40),
      (rising, level, jitter, creep) => {
        const report = judge(
          times(rising + level, (pass) => Math.min(pass, rising) * MiB + (creep ? pass * creep : jitter[pass]!)),
        );
        assert.deepEqual([report?.verdict, report?.notes[0]?.kind], ["clean", "plateau"]);
      },
    ),
    { seed: 6, numRuns: 500 },
  );
});

test("batches of random size are never a leak", () => {
  fc.assert(
    fc.property(
      fc.noBias(fc.array(fc.noBias(fc.integer({ min: 1, max: 64 })), { minLength: 12, maxLength: 60 })),
      (sizes) => {
        assert.notEqual(judge(sizes.map((size) => size * MiB))?.verdict, "leak");
      },
    ),
    { seed: 6, numRuns: 3000 },
  );
});

test("a figure that counts garbage leaks only when the rise outlives collections", () => {
  assert.equal(
    judge(
      times(40, (pass) => pass * MiB),
      "included",
    )?.verdict,
    "inconclusive",
  );
  assert.equal(
    judge(
      times(60, (pass) => (pass % 5) * MiB),
      "included",
    )?.verdict,
    "clean",
  );
  assert.equal(
    judge(
      times(60, (pass) => ((pass % 5) * 4 + pass) * MiB),
      "included",
    )?.findings[0]?.bytesPerIteration,
    MiB,
  );
});

test("the outer loop is judged, and not an inner one that fills and empties", () => {
  const report = judge(
    times(14, (): [number, number][] => [[1, 0], ...times(20, (step): [number, number] => [2, step * MiB])]).flat(),
  );
  assert.deepEqual([report?.verdict, report?.loop?.line], ["clean", 1]);
});
