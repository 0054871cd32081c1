import fc from "fast-check";
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { formatBytes, formatDelta } from "../../src/analysis/sizes";
import { encodeMessage, messageDecoder, type Message } from "../../src/debug/wire";
import { applyEntry, emptyRecording } from "../../src/model/recording";
import { encodeRecording } from "../../src/model/recordingFile";
import { MAX_TIMELINE_POINTS } from "../../src/model/run";
import { parseSize } from "../../src/model/typedSize";
import { readRecording } from "../../src/session/files/followRecording";
import { Recorder } from "../../src/session/recorder";
import { program, writeScript } from "../support/programs";

const seeded = { seed: 11, numRuns: 100 };

function read(content: string | Buffer) {
  const recorder = new Recorder();
  readRecording(writeScript(content, "run.memstep"), recorder);
  return recorder.recording;
}

test("sizes are written in binary units, with a true minus", () => {
  assert.deepEqual([0, 4, 64 << 20, -(16 << 20), (1 << 20) - 1].map(formatDelta), [
    "0 B",
    "+4 B",
    "+64.0 MiB",
    "−16.0 MiB",
    "+1.0 MiB",
  ]);
  assert.equal(formatBytes(1023), "1023 B");
});

test("sizes are read as people type them", () => {
  const bytes = {
    "2GB": 2e9,
    "1.5 GiB": 1.5 * 2 ** 30,
    " 512m ": 2 ** 29,
    "1,000,000": 1e6,
    ".5kb": 500,
    "2e9": 2e9,
    "10 bytes": 10,
  };
  for (const [text, expected] of Object.entries(bytes)) assert.deepEqual(parseSize(text), { bytes: expected }, text);
  assert.deepEqual(parseSize("80 %"), { share: 0.8 });
  for (const text of ["", "GB", "-1", "0", "120%", "1,5 GB", "1,500 GB", "2 parsecs"])
    assert.throws(() => parseSize(text), /not a size/, text);
});

test("DAP messages survive any split into chunks", () => {
  fc.assert(
    fc.property(
      fc.array(fc.string({ unit: "grapheme" }), { minLength: 1 }),
      fc.integer({ min: 1, max: 90 }),
      (texts, size) => {
        const sent = texts.map((body, seq): Message => ({ seq, type: "event", event: "output", body }));
        const [received, stream] = [[] as Message[], Buffer.from(sent.map(encodeMessage).join(""))];
        const decode = messageDecoder((message) => received.push(message));
        for (let at = 0; at < stream.length; at += size) decode(stream.subarray(at, at + size));
        assert.deepEqual(received, sent);
      },
    ),
    seeded,
  );
});

test("a thinned timeline is bounded, and keeps its peak, its floor and its end", () => {
  const recording = emptyRecording("run");
  const levels = fc.sample(fc.integer({ min: 0, max: 1e9 }), { seed: 3, numRuns: 20_000 });
  levels.forEach((bytes, iteration) => {
    const point = {
      iteration,
      seconds: iteration / 7,
      allocatedBytes: bytes,
      floorBytes: bytes,
      peakBytes: 2 * bytes,
      reservedBytes: null,
    };
    applyEntry(recording, { type: "timeline", timeline: { device: "cpu", capacityBytes: null, points: [point] } });
  });
  const { points } = recording.timelines[0]!;
  assert.ok(
    points.length <= MAX_TIMELINE_POINTS && points.every((point) => point.allocatedBytes === levels[point.iteration]),
  );
  assert.equal(Math.max(...points.map((point) => point.peakBytes)), 2 * Math.max(...levels));
  assert.equal(Math.min(...points.map((point) => point.floorBytes!)), Math.min(...levels));
  assert.equal(points.at(-1)!.iteration, levels.length - 1);
});

const VERSION_1 = readFileSync(program("version-1.memstep"));

test("a version 1 recording opens whole, and saving it loses nothing", () => {
  const recording = read(VERSION_1);
  assert.deepEqual([recording.kind, recording.ended, recording.notices, recording.loop?.line], ["run", true, [], 10]);
  assert.equal([...recording.lineTotals.values()].find((total) => total.line === 12)!.largestBytes, 16 << 20);
  assert.deepEqual(read(encodeRecording(recording)), recording);
  assert.deepEqual(read(`\ufeff${VERSION_1.toString().replaceAll("\n", "\r\n")}`), recording);
});

test("a recording that is cut off or damaged opens as far as it can", () => {
  const start = VERSION_1.indexOf("\n") + 1;
  fc.assert(
    fc.property(fc.integer({ min: start, max: VERSION_1.length - 2 }), (at) => {
      assert.equal(read(VERSION_1.subarray(0, at)).ended, false);
      assert.match(
        read(Buffer.concat([VERSION_1.subarray(0, at), Buffer.from("\n{\n"), VERSION_1.subarray(at)])).notices[0]!,
        /damaged/,
      );
    }),
    seeded,
  );
});

test("other files, and newer formats, are refused in words", () => {
  for (const content of ["", "import torch\n", "{}\n"])
    assert.throws(() => read(content), /is not a Memstep recording/);
  assert.throws(() => read('{"type":"start","version":2}\n'), /format 2.*Update Memstep/);
});
