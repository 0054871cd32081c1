import assert from "node:assert/strict";
import { test } from "node:test";
import { debug } from "../support/debugger";
import {
  device,
  lineOf,
  memstep,
  MiB,
  onCuda,
  onStandIn,
  program,
  python,
  referenceDeltas,
  run,
  writeScript,
} from "../support/programs";

test("every delta and peak equals PyTorch's own figure, up to the program's last line", async () => {
  const script = program("operations.py");
  const env = { STANDIN_DEVICES: "2" };
  const first = lineOf(script, "x = torch.ones");
  const { json, stderr } = await memstep("steps", ["--break", `${script}:${first}`, "--count", "50", script], { env });
  const expected = (await referenceDeltas(script, env)).filter((row) => row.line >= first);
  assert.ok(expected.length >= 19, stderr);
  for (const { line, device, deltaBytes, peakBytes } of expected) {
    const step = json.steps.find((each) => each.line === line && each.device === device);
    // A device has no entry until it is in use.
    if (!step && peakBytes === 0) continue;
    assert.deepEqual([step?.deltaBytes, step?.peakBytes], [deltaBytes, peakBytes], `line ${line} on ${device}`);
  }
  assert.equal(json.steps.find((step) => step.device === device).deltaBytes, 4 * MiB);
  if (onStandIn) assert.ok(json.steps.some((step) => step.device === "cuda:1" && step.deltaBytes === 4096));
});

test("looking at the program changes no delta", async (t) => {
  const script = program("looked_at.py");
  const d = await debug(t, script, ["del x", { at: "never_true = 4", condition: "False" }, 'print("allocated"']);
  await d.stopped();
  const allocations = `torch.cuda.memory_stats()["allocation.all.allocated"]`;
  const allocationsBefore = onCuda && (await d.evaluate(allocations));
  const locals = Object.fromEntries((await d.locals()).map((variable) => [variable.name, variable]));
  assert.equal(locals.x.value, `Tensor(shape=[1024, 1024], float32, ${device}, 4.0 MiB)`);
  assert.match(locals.wrapped.value, /Batch\(images=Tensor\(shape=\[6, 6/);
  const children = await d.children(locals.x.variablesReference);
  assert.equal(children.find((child) => child.name === "nbytes").value, String(4 * MiB));
  if (onCuda) assert.equal(await d.evaluate(allocations), allocationsBefore);
  assert.match(await d.evaluate("torch.tensor([1, 2])"), /^tensor\(\[1, 2\]\)/, "the console still prints values");

  assert.equal((await d.step()).deltaBytes, -4 * MiB, "del x");
  assert.equal((await d.step()).deltaBytes, MiB, "a call");
  await d.locals();
  assert.equal((await d.step()).deltaBytes, -MiB, "del of a returned tensor");

  await d.evaluate("make()", "watch");
  const afterWatch = await d.step();
  assert.deepEqual([afterWatch.deltaBytes, afterWatch.debuggerBytes], [0, 0]);
  await d.evaluate("wrapped.append(make())");
  const afterConsole = await d.step();
  assert.deepEqual([afterConsole.deltaBytes, afterConsole.debuggerBytes], [0, MiB]);

  for (let step = 0; step < 4; step++) await d.step();
  const collection = await d.step();
  assert.deepEqual([collection.deltaBytes, collection.collectedBytes], [-MiB, MiB]);

  const pastCondition = await d.step("continue");
  assert.equal(pastCondition.span.kind, "range");
  assert.equal(pastCondition.deltaBytes, 0, "a breakpoint's condition keeps no variable alive");
});

test("a variable that was looked at is freed on its own line after a continue", async (t) => {
  const script = writeScript(`import weakref
class Thing: pass
def main():
    thing = Thing()
    alive = weakref.ref(thing)
    settings = inner(3)
    del thing
    print("alive:", alive() is not None, settings)
def inner(size):
    settings = locals()
    return sorted(settings)
main()
`);
  const d = await debug(t, script, ["settings = inner", "return sorted"]);
  await d.stopped();
  await d.locals();
  assert.match(await d.finish(), /alive: False \[.*'size'\]/);
});

test("the program's own counters, history and profiler print what they do without Memstep", async (t) => {
  const script = program("own_counters.py");
  const d = await debug(t, script, ["if torch.cuda"]);
  await d.stopped();
  const printed = await d.finish("next");
  const plain = (await run(python, [script])).stdout;
  assert.match(plain, /\d{4}.*done/s);
  assert.equal(
    printed
      .split("\n")
      .filter((line) => /^(\d|\[[\d(]|done)/.test(line))
      .join("\n"),
    plain.trim(),
  );
});

test("sampling starts no device", async (t) => {
  const script = writeScript("import torch\na = 1\nb = 2\nprint('started:', torch.cuda.is_initialized())\n");
  const d = await debug(t, script, ["a = 1"]);
  assert.deepEqual(
    (await d.stopped()).devices.map((each) => each.device),
    ["cpu"],
  );
  assert.match(await d.finish("next"), /started: False/);
});

test("a step out of a callback is split from the library code that runs after it", async (t) => {
  const script = writeScript(`import torch
device = "${device}"
class Scale(torch.nn.Module):
    def forward(self, x):
        return x * 2
model = torch.nn.Sequential(Scale(), torch.nn.ConstantPad1d((0, 2**19), 0))
x = torch.ones(2**18, device=device)
y = model(x)
done = True
`);
  const d = await debug(t, script, ["return x * 2"]);
  await d.stopped();
  await d.step();
  const spans = d.recording.samples
    .slice(1)
    .map(({ span, devices }) => [span.kind, devices.find((each) => each.device === device)!.deltaBytes]);
  assert.deepEqual(spans, [
    ["line", MiB],
    ["range", 2 * MiB],
  ]);
});
