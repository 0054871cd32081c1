import assert from "node:assert/strict";
import { test } from "node:test";
import { lineOf, MiB, writeScript } from "../support/programs";
import { aroundStepper, deltaOf, example, standIns, steps, support } from "./support/steps";

const stepper = `Base.include(Module(:Stepper), raw"${support("stepper.jl")}")`;
const adapter = {
  type: "julia",
  command: aroundStepper(process.env.TEST_JULIA ?? "julia", "--startup-file=no", "-O0", "-e", stepper),
  // An installed adapter can take the stand-in's place: its `command` and `launch`, as JSON.
  ...JSON.parse(process.env.TEST_JULIA_ADAPTER ?? "{}"),
};
const withCuda = { env: { JULIA_LOAD_PATH: `${standIns}:${process.env.JULIA_LOAD_PATH ?? ""}` } };

test("each line shows its arrays to the byte, and what it drops is garbage until it is collected", async () => {
  const script = writeScript(
    `function main()
    GC.enable(false)
    a = zeros(Float32, 1024, 1024)
    same = vec(a)
    part = view(a, 1:2, :)
    b = (weights = a .+ 1, bias = zeros(UInt8, 3000))
    b = length(b)
    c = copy(a)
    c = nothing
    GC.enable(true)
    return length(same) + length(part)
end
main()
GC.gc()
string("done")
`,
    "größe $x.jl",
  );
  const run = await steps(adapter, script, "GC.enable(false)", 20);
  const delta = (text: string) => deltaOf(run, script, text, "heap");
  assert.deepEqual(["a = zeros", "same =", "part =", "b = (", "b = length"].map(delta), [
    4 * MiB,
    0,
    0,
    4 * MiB + 3000,
    -4 * MiB - 3000,
  ]);
  const garbageAt = (text: string) =>
    run.samples.find(({ stoppedAt }) => stoppedAt?.line === lineOf(script, text))?.devices[0]?.garbageBytes;
  assert.equal(garbageAt("b = length"), 0);
  assert.equal(garbageAt("c = copy"), 4 * MiB + 3000);
  const overTwo = run.samples.find(({ stoppedAt }) => stoppedAt?.line === lineOf(script, "GC.enable(true)"));
  assert.equal(overTwo?.span.kind, "range", "the debugger does not stop at c = nothing");
  assert.equal(garbageAt('"done"'), 0, "the sampler keeps nothing alive");
});

test("stops at one line name the variable that grows, and the line that fills it", async () => {
  const script = example("kept_activations.jl");
  const { scan } = await steps(adapter, script, "batch = rand", 12, { resume: "continue" });
  assert.equal(scan?.verdict, "leak");
  assert.equal(scan.provisional, false);
  const [finding, ...others] = scan.findings;
  assert.deepEqual([finding?.holder, finding?.keptAt?.line, others], ["history", lineOf(script, "push!"), []]);
  // The list's own slots come on top.
  assert.ok(Math.abs(finding!.bytesPerIteration - 2 * MiB) < 64, String(finding?.bytesPerIteration));
});

test("garbage that piles up is no leak", async () => {
  const script = writeScript(
    `using CUDA
GC.enable(false)
function train()
    for step in 1:30
        batch = CUDA.zeros(2^18)
        string(step)
    end
end
train()
`,
    "garbage.jl",
  );
  const { scan, samples } = await steps(adapter, script, "string(step)", 11, { resume: "continue", ...withCuda });
  assert.equal(scan?.verdict, "clean");
  const pool = samples.at(-1)?.devices.find(({ device }) => device === "cuda");
  assert.deepEqual([pool?.allocatedBytes, pool?.garbageBytes], [MiB, 11 * MiB]);
  assert.match(scan.notes[0]?.message ?? "", /11\.0 MiB on cuda .* garbage/);
});

test("an out-of-memory error lists the live arrays with their lines, though none was stepped", async () => {
  const script = example("out_of_memory.jl");
  const { oom, outcome } = await steps(adapter, script, "images = rand", 1, { resume: "continue" });
  assert.equal(outcome.kind, "raised");
  assert.equal(oom?.line, lineOf(script, "squares ="));
  const batchBytes = 224 * 224 * 3 * 64 * 4;
  assert.deepEqual(
    Object.fromEntries(
      oom.largest.slice(0, 4).map(({ holder, bytes, allocatedAt }) => [holder, [bytes, allocatedAt?.line]]),
    ),
    {
      images: [batchBytes, lineOf(script, "images = rand")],
      edges: [batchBytes, lineOf(script, "edges =")],
      errors: [batchBytes, lineOf(script, "errors =")],
      pooled: [batchBytes / 4, lineOf(script, "pooled =")],
    },
  );
});

test("CUDA.jl's pool has deltas, and its error names the step that made each array", async () => {
  const script = writeScript(
    `using CUDA
x = CUDA.zeros(2^20)
x = CUDA.zeros(2^22)
spare = CUDA.zeros(2^21)
CUDA.unsafe_free!(spare)
layers = [CUDA.zeros(2^20), CUDA.zeros(2^19)]
y = CUDA.zeros(2^25)
println("not reached")
`,
    "pool.jl",
  );
  const run = await steps(adapter, script, "x = CUDA", 20, withCuda);
  const delta = (text: string) => deltaOf(run, script, text, "cuda") / MiB;
  assert.deepEqual(["x = CUDA", "2^22", "spare =", "unsafe_free!", "layers"].map(delta), [4, 12, 8, -8, 6]);
  assert.deepEqual([run.oom?.device, run.oom?.line, run.oom?.requestedBytes], ["cuda", 7, 128 * MiB]);
  assert.deepEqual(
    run.oom?.largest.map(({ holder, bytes, allocatedAt }) => [holder, bytes / MiB, allocatedAt?.line]),
    [
      ["x", 16, 3],
      ["layers", 6, 6],
    ],
  );
});
