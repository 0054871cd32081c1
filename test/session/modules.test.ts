import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { sumShares } from "../../src/model/modules";
import { device, lineOf, memstep, newFolder, onCuda, program, writeScript } from "../support/programs";
import { open } from "../support/recordings";

const script = program("modules/transformer.py");
const [BATCH, LENGTH, WIDTH, HEADS, LAYERS, WORDS, FLOAT] = [8, 64, 128, 4, 4, 256, 4];
const HIDDEN = BATCH * LENGTH * WIDTH * FLOAT;
const linear = (from: number, to: number) => (from + 1) * to * FLOAT;

/** Parameters and saved bytes of the parts of one block. */
const NORM = [2 * WIDTH * FLOAT, HIDDEN + 2 * BATCH * LENGTH * FLOAT] as const; // Its input, mean and deviation.
const ATTENTION = [
  linear(WIDTH, 3 * WIDTH) + linear(WIDTH, WIDTH),
  5 * HIDDEN + BATCH * HEADS * LENGTH * LENGTH * FLOAT, // Two inputs, q, k, v, and the softmax.
] as const;
const MLP = [linear(WIDTH, 4 * WIDTH) + linear(4 * WIDTH, WIDTH), 9 * HIDDEN] as const;
const BLOCK = [NORM[0] + ATTENTION[0] + MLP[0], NORM[1] + ATTENTION[1] + MLP[1]] as const;
/** The head shares the embedding's weight, and saves its input. */
const MODEL = [LAYERS * BLOCK[0] + WORDS * WIDTH * FLOAT, LAYERS * BLOCK[1] + HIDDEN] as const;

async function train(way: string) {
  const out = join(newFolder(), "run.memstep");
  const { json, stdout, stderr, code } = await memstep("run", ["--out", out, script, way]);
  assert.equal(code, 0, stderr);
  const module = (name: string) => json.modules.find((each) => each.name === name && each.device === device);
  const step = json.stepPeaks.find((each) => each.device === device);
  assert.equal(sumShares(step.atPeak), step.peakBytes);
  const figures = (name: string) => [module(name).parameterBytes, module(name).savedBytes];
  return { out, stdout, stderr, module, step, figures };
}

describe("memory by module", { concurrency: 2 }, () => {
  test("equals what the shapes give, and the peak is the allocator's", async () => {
    const { out, stdout, stderr, module, step, figures } = await train("plain");
    const names = ["", "blocks.0", "blocks.3.norm", "blocks.1.attention", "blocks.2.mlp", "blocks.2.mlp.1", "head"];
    assert.deepEqual(names.map(figures), [MODEL, BLOCK, NORM, ATTENTION, MLP, [0, 4 * HIDDEN], [0, HIDDEN]]);
    assert.equal(module("blocks.0.mlp").peakBytes, 9 * HIDDEN);
    assert.deepEqual([step.phase, step.atPeak.parameters, step.missing], ["backward", MODEL[0], []]);
    // The device's own figure in the JSON takes the step's peak into account, so it is no check of it.
    const { points } = open(out).timelines.find((each) => each.device === device)!;
    assert.equal(step.peakBytes, Math.max(...points.map(({ peakBytes }) => peakBytes)));
    if (onCuda) assert.equal(stdout.match(/peak (\d+)/)![1], String(step.peakBytes));
    assert.deepEqual(
      ["blocks.0.attention", "blocks.0.attention.out"].map((name) => module(name).place.line),
      [lineOf(script, "# attention"), lineOf(script, "# out")],
    );
    assert.match(stderr, /blocks\.0–3 +4 × Block .* 4\.3 MiB .* each\n +mlp .*\n/);
  });

  for (const way of ["ddp", "evaluates", "accumulates"]) {
    test(`is the same in a program that ${way === "ddp" ? "wraps its model in DDP" : way}`, async () => {
      const { figures, step } = await train(way);
      assert.deepEqual(["", "blocks.1.attention"].map(figures), [MODEL, ATTENTION]);
      assert.ok(step.atPeak.optimizerState >= 2 * MODEL[0]);
    });
  }

  test("has the same names and figures under FSDP2", { skip: onCuda && "gloo shards only on the CPU" }, async () => {
    const { figures, module } = await train("fsdp");
    assert.deepEqual(["", "blocks.1", "blocks.1.attention"].map(figures), [MODEL, BLOCK, ATTENTION]);
    assert.equal(module("blocks.1").type, "Block");
  });

  for (const way of ["checkpoint", "reentrant"]) {
    test(`gives a checkpointed block its input alone, and what it makes again in backward: ${way}`, async () => {
      const { figures, module, step } = await train(way);
      const randomState = way === "reentrant" && !onCuda ? 5056 : 0;
      assert.deepEqual(["blocks.1", "blocks.1.mlp"].map(figures), [
        [BLOCK[0], HIDDEN + randomState],
        [MLP[0], 0],
      ]);
      assert.equal(step.phase, "backward");
      assert.ok(module("blocks").atPeak.temporaries >= ATTENTION[1]);
    });
  }

  test("stops at the edge of compiled code, and says so", async () => {
    const [whole, blocks] = await Promise.all([train("compile"), train("compile-blocks")]);
    assert.deepEqual(whole.figures("blocks.0"), [BLOCK[0], null]);
    assert.deepEqual(blocks.figures("blocks.1.mlp"), [MLP[0], null]);
    assert.ok(whole.module("").savedBytes > LAYERS * MLP[1]);
    assert.ok(blocks.module("blocks.1").savedBytes > MLP[1]);
    assert.match(whole.stderr, /Compiled code does not call its modules/);
  });

  test("is that of the prompt in a generation", async () => {
    const { json } = await memstep("run", [
      writeScript(`import torch
model = torch.nn.Embedding(8, 256, device="${device}").requires_grad_(False)
outputs = []
for length in (1024, *[1] * 9):
    outputs.append(model(torch.zeros(length, dtype=torch.long, device="${device}")))
`),
    ]);
    assert.equal(json.modules[0].peakBytes, 1024 * 256 * FLOAT);
  });

  test("has nothing saved at a peak in the update, though the output lives on", async () => {
    const { json } = await memstep("run", [
      writeScript(`import torch
model = torch.nn.Sequential(torch.nn.Linear(1024, 1024), torch.nn.Sigmoid()).to("${device}")
optimizer = torch.optim.Adam(model.parameters())
for _ in range(6):
    output = model(torch.ones(4, 1024, device="${device}"))
    output.sum().backward()
    optimizer.step()
    optimizer.zero_grad()
`),
    ]);
    const [{ phase, atPeak }] = json.stepPeaks;
    assert.deepEqual([phase, atPeak.savedForBackward], ["update", undefined]);
    assert.deepEqual(json.modules.find(({ name }) => name === "1").atPeak, { temporaries: 4 * 1024 * FLOAT });
  });

  test("has a gradient penalty in the forward pass", async () => {
    const { json } = await memstep("run", [
      writeScript(`import torch
table = torch.nn.Embedding(4096, 256, device="${device}")
optimizer = torch.optim.SGD(table.parameters(), lr=0.1)
for _ in range(6):
    x = table(torch.arange(1024, device="${device}"))
    slope, = torch.autograd.grad(x.sin().sum(), x, create_graph=True)
    torch.ones(2**23, device="${device}")
    slope.sum().backward()
    optimizer.step()
    optimizer.zero_grad(set_to_none=False)
`),
    ]);
    assert.equal(json.stepPeaks[0].phase, "forward");
  });

  test("counts a sparse gradient", { skip: onCuda && "it needs real indices" }, async () => {
    const { json } = await memstep("run", [
      writeScript(`import torch
table = torch.nn.Embedding(4096, 256, sparse=True)
optimizer = torch.optim.SparseAdam(table.parameters())
for _ in range(6):
    table(torch.arange(1024)).square().sum().backward()
    optimizer.step()
    optimizer.zero_grad()
`),
    ]);
    assert.equal(json.modules[0].atPeak.gradients, 1024 * 256 * FLOAT); // Its indices are the input.
  });

  test("saves nothing in a program that never trains", async () => {
    const { figures, module, step } = await train("inference");
    assert.deepEqual([step.trains, ...figures("")], [false, MODEL[0], 0]);
    assert.equal(module("blocks.0.mlp").peakBytes, 8 * HIDDEN);
  });
});
