// How long large files take to open: a million samples, and a real PyTorch snapshot of 100 MB.
import { appendFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readSnapshot } from "../src/formats/snapshot/snapshotReader";
import type { Entry } from "../src/model/recording";
import { openRecording } from "../src/session/files/openRecording";
import { root, scratch, timed, type Table, type Target } from "./measure";

const SAMPLES = 1_000_000;
const SNAPSHOT_STEPS = "1800";
const place = (index: number) => ({ file: "/job/train.py", line: 10 + (index % 20) });
const bytes = (index: number) => 2 ** 30 + 512 * index;

const MILLIONS: Record<string, [perEntry: number, entry: (first: number) => Entry]> = {
  steps: [
    1,
    (id) => {
      const figures = {
        allocatedBytes: bytes(id),
        reservedBytes: 2 ** 32,
        deltaBytes: 512,
        peakBytes: bytes(id),
        collectedBytes: 0,
        debuggerBytes: 0,
      };
      return {
        type: "sample",
        sample: {
          id,
          reason: "step",
          stoppedAt: place(id + 1),
          span: { kind: "line", place: place(id) },
          devices: [{ device: "cuda:0", ...figures }],
        },
      };
    },
  ],
  "timeline points": [
    10,
    (first) => {
      const points = Array.from({ length: 10 }, (_, index) => first + index).map((iteration) => {
        const level = bytes(iteration);
        return {
          iteration,
          seconds: iteration / 25,
          allocatedBytes: level,
          floorBytes: level,
          peakBytes: 2 * level,
          reservedBytes: 2 ** 32,
        };
      });
      return { type: "timeline", timeline: { device: "cuda:0", capacityBytes: null, points } };
    },
  ],
};

function timeOpening(table: Table, what: string, file: string, mostSeconds: number) {
  const started = performance.now();
  const recording = openRecording([file], { readSnapshot });
  table.amount(
    `Opening ${what} (${(statSync(file).size / 1e6).toFixed(0)} MB)`,
    (performance.now() - started) / 1000,
    "s",
    mostSeconds,
  );
  return recording;
}

export async function opening(table: Table, targets: Target[]): Promise<void> {
  const file = join(scratch, "large");
  for (const [name, [perEntry, entry]] of Object.entries(MILLIONS)) {
    writeFileSync(file, '{"type":"start","version":1,"kind":"run","program":"train.py"}\n');
    for (let first = 0; first < SAMPLES; first += 10_000) {
      const entries = Array.from({ length: 10_000 / perEntry }, (_, index) => entry(first + index * perEntry));
      appendFileSync(file, entries.map((each) => `${JSON.stringify(each)}\n`).join(""));
    }
    timeOpening(table, `a recording of a million ${name}`, file, 2);
  }
  for (const target of targets.filter(({ label }) => label !== "the CPU")) {
    const { stdout } = await timed(target, [
      target.python,
      join(root, "test/programs/dumps_snapshot.py"),
      file,
      SNAPSHOT_STEPS,
      "10000000",
    ]);
    const { inventory, peaks } = timeOpening(table, `a snapshot made on ${target.label}`, file, 10);
    const { allocated, reserved, peak } = JSON.parse(stdout);
    const [ours] = inventory!.devices;
    const agree =
      ours!.allocatedBytes === allocated && ours!.reservedBytes === reserved && peaks[0]!.peakBytes === peak;
    table.row("Its allocated, reserved and peak bytes against PyTorch's", agree ? "equal" : "differ", "equal", agree);
  }
}
