// The figure that a person reads beside a line. The right ones follow from the tensors' shapes.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { hintFor } from "../../src/analysis/lineHints";
import { recordedHistories } from "../../src/analysis/lineHistories";
import { latestIteration } from "../../src/analysis/runPosition";
import { recordingOf, type Recording } from "../../src/model/recording";
import { decodeEntry } from "../../src/model/recordingFile";
import { timelineSeries } from "../../src/webview/run/timelineSeries";
import { debug } from "../support/debugger";
import {
  device,
  distDir,
  lineOf,
  memstep,
  MiB,
  newFolder,
  onCuda,
  onStandIn,
  program,
  run,
  writeScript,
} from "../support/programs";

const onCpuOnly = { skip: onCuda && "its tensors are on the CPU" };
const example = (name: string) => program(`figures/${name}.py`);

function hint(recording: Recording, file: string, text: string) {
  const history = recordedHistories(recording, false).get(file)?.get(lineOf(file, text));
  return (history && hintFor(history)) ?? null;
}

async function record(script: string) {
  const out = join(newFolder(), "run.memstep");
  const result = await memstep("run", ["--out", out, script]);
  assert.equal(result.code, 0, result.stderr);
  const recording = recordingOf(
    readFileSync(out, "utf8")
      .split("\n")
      .flatMap((line) => decodeEntry(line) ?? []),
  );
  return { ...result, out, recording, textAt: (text: string) => hint(recording, script, text)?.text };
}

test("a line that is stepped into is partial, and then has its whole figure, once", async (t) => {
  const [script, net] = [example("train"), example("net")];
  const d = await debug(t, script, ["x = torch.randn"]);
  const call = () => hint(d.recording, script, "out = model(x)");
  const stepTo = async (text: string, command = "next") => {
    for (let steps = 0; steps < 30; steps++) {
      const { stoppedAt } = await d.step(steps ? "next" : command);
      if (stoppedAt!.file === script && stoppedAt!.line === lineOf(script, text)) return;
    }
    assert.fail(`no stop at ${text}`);
  };
  await d.stopped();
  // The first pass also makes cuBLAS's workspace.
  await d.step("continue");
  await stepTo("out = model(x)");
  await d.step("stepIn");
  assert.equal(call()?.text, "0 B so far");
  await d.step();
  assert.equal(call()?.text, "+12.0 MiB (peak +16.0 MiB) so far");
  await stepTo("loss = torch");
  assert.equal(call()?.text, "+14.0 MiB");
  await d.step("continue");
  await stepTo("out = model(x)");
  await d.step("stepIn");
  await d.step("stepIn");
  await d.step("stepOut");
  await d.step();
  await stepTo("loss = torch", "stepOut");
  const { executions } = recordedHistories(d.recording, false).get(script)!.get(lineOf(script, "out = model(x)"))!;
  const deltas = executions.map(({ devices }) => devices.find((each) => each.device === device)!.deltaBytes);
  assert.deepEqual(deltas, [14 * MiB, 14 * MiB]);
  const ofBlock = onCuda ? /^\+\d+\.\d MiB at first, then \+12\.0 MiB/ : /^\+12\.0 MiB/;
  assert.match(hint(d.recording, net, "z = self.block(x)")!.text, ofBlock);
});

test("after three passes a first execution is told apart, and a new pass dims the last one's steps", async (t) => {
  const script = example("train");
  const d = await debug(t, script, ["history.append"]);
  await d.stopped();
  await d.step("continue");
  await d.step("continue");
  assert.equal(hint(d.recording, script, "opt.step()")?.text, "+4.5 MiB at first, then 0 B");
  for (const idle of ["import torch", "history = []", "device ="]) assert.equal(hint(d.recording, script, idle), null);
  await d.client.setBreakpoints(script, []);
  await d.step();
  assert.equal(hint(d.recording, script, "history.append")?.text, "0 B");
  const untilLine = async (text: string) => {
    while ((await d.step()).stoppedAt!.line !== lineOf(script, text));
  };
  await untilLine("history.append");
  assert.equal(hint(d.recording, script, "x = torch.randn")?.text, "4.0 MiB made and freed");
  const tones = () =>
    ["out = model(x)", "torch.zeros", "opt.zero_grad"].map((text) => hint(d.recording, script, text)?.tone);
  assert.deepEqual(tones(), ["growth", "growth", "release"]);
  await untilLine("loss = torch");
  assert.deepEqual(tones(), ["growth", "earlier", "earlier"]);
});

test(
  "a steady loop has steady figures, the same peak in each iteration, and all its iterations",
  onCpuOnly,
  async () => {
    const script = example("steady_loop");
    const smaller = writeScript(readFileSync(script, "utf8").replace("2048", "256"), "steady_loop.py");
    const [before, { recording, textAt, json, stderr, stdout, out }] = await Promise.all([
      record(smaller),
      record(script),
    ]);
    assert.equal(textAt("x = "), "4.0 MiB made and freed");
    assert.match(textAt("loss = ")!, /^0 B \(peak/);
    assert.match(textAt("opt.step()")!, /^\+6\.0 MiB at first, then 0 B/);
    assert.match(stdout + stderr, /opt\.step\(\) +\+6\.0 MiB at first, then 0 B/);
    const step = json.lines.find(({ line }: { line: number }) => line === lineOf(script, "opt.step()"));
    assert.deepEqual([step.typicalBytes, Math.round(step.firstBytes / MiB)], [0, 6]);
    assert.equal(latestIteration(recording), 60);
    const peaks = timelineSeries(recording.timelines[0]!, [], "iteration").find(
      ({ label }) => label === "Peak",
    )!.points;
    const steady = peaks.filter(({ x }) => x >= 2).map(({ y }) => Math.round(y / MiB));
    assert.deepEqual(steady, Array(59).fill(40));

    const compared = await run(process.execPath, [join(distDir, "cli.js"), "compare", before.out, out]);
    assert.match(compared.stdout, /Peak on cpu .*\(\+138\.6%/);
    assert.match(
      compared.stdout.match(/^.*steady_loop\.py:\d+.*$/m)![0],
      /randn\(2048.* 512\.0 KiB made and freed +4\.0 MiB made and freed/,
    );
  },
);

test("training and evaluation each have their own figure", onCpuOnly, async () => {
  const { textAt } = await record(example("evaluates_first"));
  assert.equal(textAt("gelu"), "+4.0 MiB; 0 B in evaluation");
  assert.equal(textAt("self.down(x)"), "+1.0 MiB; −3.0 MiB in evaluation");
});

test("a checkpoint's second run, a context's exit and a swallowed error land on no line that did not do them", async () => {
  const library = join(newFolder(), "site-packages");
  writeScript(
    `import contextlib, torch
@contextlib.contextmanager
def cache(kept):
    yield
    kept.clear()
def attempt(work, like):
    with contextlib.suppress(KeyError):
        work()
    return like.repeat(8)
`,
    "helpers.py",
    library,
  );
  const { textAt, json } = await record(
    writeScript(`import sys, torch
from torch.utils.checkpoint import checkpoint
sys.path.append(${JSON.stringify(library)})
import helpers
x, kept = torch.ones(2**18, device="${device}", requires_grad=True), []
def block(x):
    h = x.repeat(2).sin()
    h = h.sin()
    return h.sum()
def fails():
    raise KeyError
def cached():
    with helpers.cache(kept):  # returns
        return kept.append(x.detach().repeat(5))
for _ in range(10):
    checkpoint(block, x, use_reentrant=False).backward()
    with helpers.cache(kept):  # ends
        kept.append(x.detach().repeat(3))
    cached()
    result = helpers.attempt(fails, x.detach())
    del result
`),
  );
  assert.deepEqual(
    ["h = x.repeat", "h = h.sin", "# ends", "repeat(3)", "# returns", "raise ", "result = "].map(textAt),
    ["+2.0 MiB (peak +4.0 MiB)", "2.0 MiB made and freed", "−3.0 MiB", "+3.0 MiB", "−5.0 MiB", undefined, "+8.0 MiB"],
  );
  assert.equal(json.iterations, 10);
  assert.equal(json.lines.find((each) => each.line === 20 && each.device === device).ownBytes, 10 * 8 * MiB);
});

test("a call that began before the loop was found is among the line's executions", async () => {
  const { textAt } = await record(
    writeScript(`import torch
weight = torch.ones(2**18, device="${device}", requires_grad=True)
def learn(step):
    if step >= 5:
        weight.sum().backward()
for step in range(30):
    learn(step)  # call
`),
  );
  assert.match(textAt("# call")!, /^0 B, at times \+1\.0 MiB/);
});

test("the passes of a loop that ran before training are not counted as the training loop's", async () => {
  const { json, stderr } = await record(
    writeScript(`import torch
model = torch.nn.Linear(4, 4, device="${device}")
for _ in range(20):
    with torch.no_grad():
        model(model.weight)
for _ in range(7):
    model(model.weight).sum().backward()
`),
  );
  assert.deepEqual([json.loop.line, json.iterations], [6, 7]);
  assert.match(stderr, /Recorded 7 iterations of the loop at train\.py:6/);
});

test("a pass that only breaks is no iteration, and each epoch's last one counts once", async () => {
  const { recording, textAt } = await record(
    writeScript(`import asyncio, torch
weight, kept = torch.ones(9, device="${device}", requires_grad=True), []
async def fetch():
    await asyncio.sleep(0)
    return torch.ones(2**18, device="${device}")
async def gather():
    for _ in range(5):
        kept.append(await fetch())
asyncio.run(gather())
for epoch in range(3):
    for step in range(99):
        if step == 20:
            break
        weight.sum().backward()
        if step % 10 == 9:
            kept.append(torch.ones(2**19, device="${device}"))
        kept.append(torch.ones(2**18 * (step == 5), device="${device}"))
`),
  );
  assert.equal(latestIteration(recording), 60);
  assert.equal(textAt("await fetch"), "+1.0 MiB");
  assert.equal(textAt("2**19"), "+2.0 MiB");
  assert.equal(textAt("step == 5"), "0 B, at times +1.0 MiB");
});

test("each memory stop has its own execution's figure, and steps go on from it", onCpuOnly, async (t) => {
  const script = example("memory_stops");
  const d = await debug(t, script, [], { memoryBreakpoints: { allocated: "100 MiB", lineAdds: "50MB" } });
  assert.equal((await d.stopped()).stoppedAt!.line, lineOf(script, "t = torch.ones"));
  assert.equal(hint(d.recording, script, "t = torch.ones")?.text, "+60.0 MiB ◀ adds more than the limit");
  while ((await d.step()).stoppedAt!.line !== lineOf(script, "for i in"));
  assert.equal(hint(d.recording, script, "del big")?.text, "−60.0 MiB");
  const passed = await d.step("continue");
  assert.deepEqual([passed.allocatedBytes, await d.evaluate("len(keep)")], [101 * MiB, "3"]);
  assert.equal(hint(d.recording, script, "keep.append")?.text, "+30.0 MiB ◀ 101.0 MiB, past the limit");
  assert.match((await d.session.setMemoryBreakpoints({ allocated: "20 MiB" }))!, /cpu already holds 101\.0 MiB/);
  assert.equal((await d.step("continue")).stoppedAt!.line, lineOf(script, "tmp = "));
});

test("a peak within a line sets off a memory breakpoint", async (t) => {
  const text = readFileSync(example("attention_peak"), "utf8");
  const script = writeScript(text.replaceAll("cuda", device).replace("10000", "2048"));
  const d = await debug(t, script, [], { memoryBreakpoints: { allocated: "30 MiB" } });
  const stop = await d.stopped();
  assert.equal(stop.stoppedAt!.line, lineOf(script, "softmax"));
  assert.ok(stop.allocatedBytes < 30 * MiB);
  assert.match(stop.cause!.description, /for a moment, past the limit/);
  assert.match(hint(d.recording, script, "softmax")!.text, /\(peak \+\d\d\.\d MiB\) ◀ \d\d\.\d MiB, past the limit/);
});

test("a limit is a share of the device's capacity", { skip: !onStandIn && "it needs a device of 1 GiB" }, async (t) => {
  const script = example("attention_peak");
  const d = await debug(t, script, [], { memoryBreakpoints: { allocated: "50%" }, env: { STANDIN_MIB: "1024" } });
  assert.equal((await d.stopped()).stoppedAt!.line, lineOf(script, "softmax"));
});
