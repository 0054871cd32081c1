// Real gdb, and a stand-in for nvidia-smi.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { before, beforeEach, test } from "node:test";
import { samplerFor } from "../../src/samplers/registry";
import { distDir, lineOf, MiB, newFolder, root, run, writeScript } from "../support/programs";
import { deltaOf, observe, standIns, steps } from "./support/steps";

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
  const recording = await steps(adapter, program, "int steps", 34, { source });
  const delta = (text: string) => deltaOf(recording, source, text, "gpu:1") / MiB;
  assert.deepEqual(["allocate(300)", "allocate(64)", "allocate(-16)"].map(delta), [300, 64, -16]);
  assert.deepEqual(recording.samples[1]?.devices, []);
  assert.match(recording.notices[0]!, /does not list the program/);
  assert.equal(recording.scan?.findings[0]?.bytesPerIteration, 2 * MiB);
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
  const recording = await steps(adapter, program, "allocate(300)", 3, { source, runtimes });
  assert.deepEqual(
    recording.samples.map(({ span, devices }) => [span.kind, devices[0]!.deltaBytes / MiB]),
    [
      ["start", 0],
      ["line", 300],
      ["line", 64],
      ["line", -16],
    ],
  );
});

test(
  "a session that Memstep only watches gets the same lines, and one sample a stop",
  { timeout: 60_000 },
  async (t) => {
    const { client, recording, sampled } = observe(t, adapter.command, samplerFor("gdb", { runtimes }));
    const first = lineOf(source, "allocate(300)");
    await client.launch({ program }, () => client.setBreakpoints(source, [{ line: first }]));
    for (let line = first; line < first + 3; line++) {
      await sampled(line);
      await client.request("next", { threadId: 1 });
    }
    await sampled(first + 3);
    assert.deepEqual(
      recording.samples.map(({ devices }) => devices[0]!.deltaBytes / MiB),
      [0, 300, 64, -16],
    );
    assert.deepEqual(
      recording.samples.map(({ span }) => span.kind),
      ["start", "line", "line", "line"],
    );
  },
);

const stepsCommand = (command: string, ...options: string[]) =>
  run(process.execPath, [join(distDir, "cli.js"), "steps", "--adapter", command, ...options, program]);

test("memstep steps drives another adapter, and prints its verdict", async () => {
  const json = join(newFolder(), "out.json");
  const breakAt = ["--break", `${source}:${lineOf(source, "allocate(2)")}`, "--count", "12", "--continue"];
  const command = adapter.command.map((word) => `"${word}"`).join(" ");
  const result = await stepsCommand(
    command,
    ...breakAt,
    "--expression",
    "bytes_in_use()",
    "--no-garbage",
    "--json",
    json,
  );
  assert.match(result.stdout + result.stderr, /Leak: 2\.0 MiB per iteration on memory/);
  assert.equal(JSON.parse(readFileSync(json, "utf8")).growth.verdict, "leak");
});

test("an adapter that is missing, ends at once or speaks no DAP is an error that says so", async () => {
  const commands = {
    "no-such-adapter": /no-such-adapter could not be started/,
    true: /ended unexpectedly/,
    [`"${process.execPath}" -e "process.stdout.write('Content-Length: 3\\r\\n\\r\\nabc'), process.stdin.resume()"`]:
      /something other than/,
  };
  for (const [command, message] of Object.entries(commands)) {
    const { code, stderr } = await stepsCommand(command, "--break", `${source}:1`);
    assert.match(stderr, message);
    assert.deepEqual(
      [
        code,
        stderr
          .trim()
          .split("\n")
          .filter((line) => message.test(line)).length,
      ],
      [2, 1],
    );
  }
});
