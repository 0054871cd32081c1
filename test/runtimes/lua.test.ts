import assert from "node:assert/strict";
import { test } from "node:test";
import { MiB, writeScript } from "../support/programs";
import { aroundStepper, deltaOf, example, standIns, steps as stepsUnder, support } from "./support/steps";

const lua = process.env.TEST_LUA ?? "luajit";
const withCutorch = { env: { LUA_PATH: `${standIns}/?.lua` } };

function steps(...[script, ...rest]: Parameters<typeof stepsUnder> extends [unknown, ...infer Rest] ? Rest : never) {
  // An installed Local Lua Debugger can take the stand-in's place: the extension's folder.
  const extensionPath = process.env.TEST_LUA_EXTENSION;
  const adapter = extensionPath
    ? {
        command: [process.execPath, `${extensionPath}/extension/debugAdapter.js`],
        launch: { extensionPath, program: { lua, file: script } },
      }
    : { command: aroundStepper(lua, support("stepper.lua")) };
  return stepsUnder({ type: "lua-local", ...adapter }, script, ...rest);
}

function assertNear(actual: number | undefined, expected: number, slack: number) {
  assert.ok(Math.abs(actual! - expected) <= slack, `${actual} is not within ${slack} of ${expected}`);
}

test("each line shows what it did to the live heap, whatever its locals are called", async () => {
  const script = writeScript(
    `local ffi, type, collectgarbage, string = require("ffi"), 1, 2, 3
local function work() return ffi.sizeof(ffi.new("float[?]", 2 ^ 22)) end
local first = 1
local second = 2
local weights = ffi.new("float[?]", 2 ^ 20)
local alias = weights
work() -- makes only garbage
weights, alias = nil, nil
print(first + second)
`,
    "lines.lua",
  );
  const run = await steps(script, "local first", 9);
  // The debugger's own state lives on the same heap.
  for (const [text, bytes] of Object.entries({
    "local weights": 4 * MiB,
    "local alias": 0,
    "work() --": 0,
    "nil, nil": -4 * MiB,
  })) {
    assertNear(deltaOf(run, script, text, "heap"), bytes, 4096);
  }
});

test("clones for each time step are a plateau", async () => {
  const { scan } = await steps(example("step_clones.lua"), "local length", 14, { resume: "continue" });
  assert.equal(scan?.verdict, "clean");
  assert.deepEqual(
    scan.notes.map(({ kind }) => kind),
    ["plateau"],
  );
  assert.match(scan.notes[0]!.message, /rose by 3\.8 MiB over 6 passes/);
});

test("a table that keeps every output is a leak, at the line that was stepped", async () => {
  const script = writeScript(
    `local ffi, outputs = require("ffi"), {}
for iteration = 1, 100 do
  local size = 2 ^ 18
  outputs[iteration] = ffi.new("float[?]", size)
end
`,
    "leak.lua",
  );
  const { scan } = await steps(script, "local size", 45);
  assert.equal(scan?.verdict, "leak");
  assertNear(scan.findings[0]?.bytesPerIteration, MiB, 1024);
  assert.deepEqual(
    scan.findings[0]?.allocatedAt.map(({ line }) => line),
    [4],
  );
});

test("cutorch is sampled once it is loaded, and its garbage is neither collected nor called a leak", async () => {
  const script = writeScript(
    `collectgarbage("stop")
local cutorch = require("cutorch")
local weights = cutorch.tensor(64 * 2 ^ 20)
for iteration = 1, 100 do
  cutorch.tensor(2 ^ 20)
end
`,
    "garbage.lua",
  );
  const run = await steps(script, "require", 40, withCutorch);
  assert.deepEqual(run.samples[1]?.devices, [], "the level before cutorch was loaded is unknown");
  assert.equal(deltaOf(run, script, "weights", "cuda:1"), 64 * MiB);
  assert.equal(run.scan?.verdict, "inconclusive");
  assert.match(run.scan.summary, /rises by 1\.0 MiB a pass, but the figure counts garbage/);
});

test("growth on the GPU that outlives collections is a leak", async () => {
  const script = writeScript(
    `local cutorch, kept = require("cutorch"), {}
for iteration = 1, 100 do
  local bytes = 2 ^ 21
  kept[iteration] = cutorch.tensor(bytes)
  collectgarbage()
end
`,
    "kept.lua",
  );
  const { scan } = await steps(script, "local bytes", 12, { resume: "continue", ...withCutorch });
  assert.deepEqual(
    scan?.findings.map(({ device, bytesPerIteration }) => [device, bytesPerIteration]),
    [["cuda:1", 2 * MiB]],
  );
});
