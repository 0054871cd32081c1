import fc from "fast-check";
import assert from "node:assert/strict";
import { test } from "node:test";
import { risingFloor } from "../../src/analysis/risingFloor";
import { rateOf, trendOf } from "../../src/analysis/scan/trend";
import type { Points } from "../../src/model/scanEvidence";

const seeded = { seed: 7, numRuns: 300 };
const range = (min: number, max: number) => fc.integer({ min, max });
const series = (count: number, value: (iteration: number) => number): Points =>
  Array.from({ length: count + 1 }, (_, at) => [at, value(at)]);
const trend = (points: Points) => trendOf(points, { from: 2, to: points.length - 1, epochEnds: [], dying: false });

test("a steady or periodic leak is found, at its exact rate", () => {
  fc.assert(
    fc.property(range(1, 40), range(5, 30), range(1, 5000), (period, periods, size) => {
      const points = series(period * periods + 3, (at) => size * Math.floor(at / period));
      const found = trend(points);
      assert.ok(found.kind === "growing");
      assert.ok(Math.abs(rateOf(points, found) - size / period) < 1e-9);
    }),
    seeded,
  );
});

test("a list that each epoch clears never grows, wherever the run ends", () => {
  fc.assert(
    fc.property(
      range(4, 200),
      range(0, 1500),
      (epoch, more) => trend(series(epoch + 1 + more, (at) => at % epoch)).kind !== "growing",
    ),
    seeded,
  );
});

test("a leak beneath a cleared list is found", () => {
  fc.assert(
    fc.property(
      range(5, 100),
      range(6, 12),
      (epoch, epochs) =>
        trend(series(epoch * epochs, (at) => (at % epoch) + 2 * Math.floor(at / epoch))).kind === "growing",
    ),
    seeded,
  );
});

test("a buffer that has filled has levelled off", () => {
  fc.assert(
    fc.property(
      range(6, 300),
      range(6, 300),
      (size, more) => trend(series(size + more, (at) => Math.min(at, size))).kind === "levelled",
    ),
    seeded,
  );
});

test("noise is no growth", () => {
  fc.assert(
    fc.property(
      fc.array(range(0, 20), { minLength: 40, maxLength: 300 }),
      (values) => trend(values.map((value, at) => [at, value])).kind !== "growing",
    ),
    seeded,
  );
});

test("a rising floor projects the iteration at which the peak fills the device", () => {
  const timeline = (floor: (iteration: number) => number) => ({
    device: "cuda:0",
    capacityBytes: 10_000,
    points: series(100, floor).map(([iteration, bytes]) => ({
      iteration,
      seconds: iteration,
      allocatedBytes: bytes,
      floorBytes: bytes,
      peakBytes: bytes + 1000,
      reservedBytes: null,
    })),
  });
  const { bytesPerIteration, outOfMemoryIteration } = risingFloor(timeline((at) => 10 * at))!;
  assert.deepEqual([bytesPerIteration, outOfMemoryIteration], [10, 900]);
  assert.equal(risingFloor(timeline((at) => 10 * Math.min(at, 50))), null);
  assert.equal(risingFloor(timeline((at) => at % 20)), null);
});
