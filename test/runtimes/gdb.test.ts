// Real gdb, and a stand-in for nvidia-smi.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { delimiter, join } from "node:path";
import { before, beforeEach, test } from "node:test";
import { MiB, newFolder, root, writeScript } from "../support/programs";
import { deltaOf, standIns, steps } from "./support/steps";

const adapter = {
  type: "gdb",
  command: [process.env.TEST_GDB ?? "gdb", "-q", "-nx", "-iex", "set debuginfod enabled off", "-i", "dap"],
};
const source = join(root, "test/runtimes/programs/device.cpp");
const program = join(newFolder(), "device");
const runtimes = [{ type: "gdb", expression: "bytes_in_use()", device: "arena", countsGarbage: false }];

before(() => {
  execFileSync("g++", ["-g", "-O0", "-o", program, source]);
  process.env.PATH = join(standIns, "bin") + delimiter + process.env.PATH;
});
beforeEach(() => {
  process.env.STANDIN_GPU_TABLE = writeScript("", "table");
  process.env.STANDIN_GPU_FAILURE = "";
});

test("a C++ program's lines show the driver's figure for its process, and a verdict", async () => {
  const run = await steps(adapter, program, "int steps", 30, { source });
  const delta = (text: string) => deltaOf(run, source, text, "gpu:1") / MiB;
  assert.deepEqual(["allocate(300)", "allocate(64)", "allocate(-16)"].map(delta), [300, 64, -16]);
  assert.deepEqual(run.samples[1]?.devices, []);
  assert.match(run.notices[0]!, /does not list the program/);
  assert.equal(run.scan?.findings[0]?.bytesPerIteration, 2 * MiB);
});

test("where the driver gives no figure, the recording says why", async () => {
  const uncounted = await steps(adapter, program, "allocate(64)", 1, { source, env: { STANDIN_GPU_UNCOUNTED: "1" } });
  assert.match(uncounted.notices.join(), /does not count memory by process/);
  assert.deepEqual(
    uncounted.samples.flatMap(({ devices }) => devices),
    [],
  );

  const STANDIN_GPU_FAILURE = (process.env.STANDIN_GPU_FAILURE = "Driver/library version mismatch");
  const failed = await steps(adapter, program, "allocate(64)", 1, { source, env: { STANDIN_GPU_FAILURE } });
  assert.match(failed.notices.join(), /nvidia-smi failed.*version mismatch/);
  assert.equal(failed.outcome.kind, "stepped");
});

test("a user's expression may call a function, though gdb reports each call as a stop", async () => {
  const run = await steps(adapter, program, "allocate(300)", 3, { source, runtimes });
  assert.deepEqual(
    run.samples.map(({ span, devices }) => [span.kind, devices[0]!.deltaBytes / MiB]),
    [
      ["start", 0],
      ["line", 300],
      ["line", 64],
      ["line", -16],
    ],
  );
});
