import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { deviceFigures } from "../../src/analysis/deviceFigures";
import { lineOf, memstep, newFolder, onCuda, program, python, root, run } from "../support/programs";
import { cli, everyEntrySample, open } from "../support/recordings";

const THROUGH_MEMORY_VIZ = `
import json, pickle, sys
from torch.cuda import _memory_viz as viz
for file in sys.argv[1:]:
    data = pickle.load(open(file, "rb"))
    viz.segsum(data), viz.trace(data), viz.trace_plot(data), viz.segment_plot(data)
    level = peak = 0
    for event in data["device_traces"][0]:
        level += event["size"] * {"alloc": 1, "free_completed": -1}.get(event["action"], 0)
        peak = max(peak, level)
    alive = sum(segment["allocated_size"] for segment in data["segments"] if segment["device"] == 0)
    print(json.dumps({"peak": peak, "level": level, "alive": alive, "stacks": viz.memory(data, lambda text: text)}))
`;

test("PyTorch's memory_viz opens an exported snapshot, which has the recording's totals", async () => {
  const [ofRun, ofSteps] = ["run", "steps"].map((name) => join(newFolder(), name)) as [string, string];
  const { json } = await memstep("run", ["--snapshot", ofRun, join(root, "examples/step_through.py")]);
  await cli(["report", "--snapshot", ofSteps, everyEntrySample]);
  const { stdout, stderr } = await run(python, ["-c", THROUGH_MEMORY_VIZ, ofRun, ofSteps]);
  assert.ok(stdout.includes("\n{"), stderr);
  const [ran, stepped] = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.deepEqual([ran.peak, ran.level], [json.devices[0].peakBytes, ran.alive]);
  const sample = open(everyEntrySample);
  const { allocatedBytes } = sample.inventory!.devices[0]!;
  assert.deepEqual(
    [stepped.peak, stepped.level, stepped.alive],
    [deviceFigures(sample)[0]!.peakBytes, allocatedBytes, allocatedBytes],
  );
  assert.match(stepped.stacks, /train\.py:\d+/);
  assert.match(stepped.stacks, /model\.weight/);
});

// Only CUDA's allocator writes snapshots.
for (const maxEntries of onCuda ? [1_000_000, 2000] : []) {
  test(`a real snapshot of at most ${maxEntries} entries has PyTorch's own totals`, async () => {
    const [script, file] = [program("dumps_snapshot.py"), join(newFolder(), "snapshot.pickle")];
    const theirs = JSON.parse((await run(python, [script, file, "12", String(maxEntries)])).stdout);
    const recording = open(file);
    const { allocatedBytes, reservedBytes, parts, tensors } = recording.inventory!.devices[0]!;
    assert.deepEqual(
      [allocatedBytes, reservedBytes, parts.tensors, parts.fragments, tensors.length],
      [theirs.allocated, theirs.reserved, theirs.requested, theirs.fragments, theirs.blocks],
    );
    const { points } = recording.timelines[0]!;
    assert.deepEqual(
      [points.at(-1)!.allocatedBytes, points.at(-1)!.reservedBytes],
      [theirs.allocated, theirs.reserved],
    );
    const keeps = [...recording.lineTotals.values()].find(({ line }) => line === lineOf(script, "kept.append"))!;
    assert.deepEqual([keeps.file, keeps.hits, keeps.netBytes], [script, 12, 12 * 4096]);
    assert.deepEqual([recording.oom!.line, recording.oom!.requestedBytes], [lineOf(script, "2**50"), 2 ** 50]);
    if (maxEntries === 2000) return assert.match(recording.notices.join(), /starts in the middle/);

    const [peak] = recording.peaks;
    assert.deepEqual(
      [peak!.peakBytes, peak!.shares.reduce((sum, { bytes }) => sum + bytes, 0)],
      [theirs.peak, theirs.peak],
    );
    assert.deepEqual([recording.notices, points[0]!.reservedBytes], [[], 0]);
    const { stdout } = await cli(["report", "--source", dirname(script), file]);
    assert.match(stdout, /kept\.append\(torch\.empty\(1000, device="cuda"\)\) +\+48\.0 KiB/);
  });
}
