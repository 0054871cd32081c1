import assert from "node:assert/strict";
import { test } from "node:test";
import { debug } from "../support/debugger";
import { device, lineOf, MiB, writeScript } from "../support/programs";

const script = writeScript(`import torch
weight = torch.ones(2**10, device="${device}", requires_grad=True)
kept = []
def remember(step):
    small = torch.ones(2048, device="${device}")
    kept.append(small)
for step in range(10_000):
    scratch = torch.ones(2**18, device="${device}")
    weight.sum().backward()
    remember(step)
    if step == 300:
        kept.append(torch.ones(2**22, device="${device}"))
    del scratch
`);

test("memory breakpoints, growth and one iteration each stop on the responsible line", async (t) => {
  const d = await debug(t, script, [], { memoryBreakpoints: { lineAdds: "2 MB" } });
  const big = await d.stopped();
  assert.deepEqual(
    [big.reason, big.stoppedAt!.line, await d.evaluate("step")],
    ["memory", lineOf(script, "2**22"), "300"],
  );
  const totals = [...d.recording.lineTotals.values()].filter((each) => each.device === device);
  assert.equal(totals.find((each) => each.line === lineOf(script, "2**22"))!.netBytes, 16 * MiB);
  assert.match(d.recording.marks.at(-1)!.label, /added 16\.0 MiB/);

  await d.step();
  assert.equal((await d.frame()).line, lineOf(script, "del scratch"));
  assert.equal((await d.step()).deltaBytes, -MiB);

  await d.session.setMemoryBreakpoints({});
  await d.session.stepOneIteration();
  await d.stopped();
  await d.session.stepOneIteration();
  assert.deepEqual(
    [(await d.stopped()).stoppedAt!.line, await d.evaluate("step")],
    [lineOf(script, "scratch = "), "302"],
  );

  await d.session.continueUntilMemoryGrows();
  const grown = await d.stopped();
  assert.equal(grown.stoppedAt!.line, lineOf(script, "small = "));

  await d.session.setMemoryBreakpoints({ allocated: `${grown.allocatedBytes + 8192 * 50.5}` });
  const passed = await d.step("continue");
  assert.deepEqual(
    [passed.stoppedAt!.line, passed.allocatedBytes],
    [lineOf(script, "small = "), grown.allocatedBytes + 8192 * 51],
  );
  await assert.rejects(d.session.setMemoryBreakpoints({ allocated: "lots" }), /not a size/);
  assert.deepEqual(d.recording.notices, []);
});

test("a scan from a stop passes over breakpoints, and leaves the program stopped", async (t) => {
  const d = await debug(t, script, ["del scratch"]);
  await d.stopped();
  const measuredLines = [...d.recording.lineTotals.values()].map((each) => each.line);
  assert.ok(measuredLines.includes(lineOf(script, "if step == 300")), "the line before a stop has its total");
  await d.evaluate(`kept.append(torch.ones(2**20, device="${device}"))`);
  const report = await d.session.scan({ iterations: 20 }, new AbortController().signal);
  assert.deepEqual(
    report.findings.map((finding) => [finding.holder, finding.bytesPerIteration]),
    [["kept[*]", 8192]],
  );
  assert.equal((await d.stopped()).stoppedAt!.line, lineOf(script, "scratch = "));
  assert.equal((await d.step()).deltaBytes, MiB);
  assert.equal((await d.step("continue")).reason, "breakpoint");
  await d.step();
  const deleted = [...d.recording.lineTotals.values()].find(
    (each) => each.device === device && each.line === lineOf(script, "del scratch"),
  );
  assert.deepEqual([deleted?.netBytes, deleted?.hits], [-MiB, 1], "the console's allocation is no line's");
  assert.deepEqual(d.recording.notices, []);
});

test("a step over the last return of the program is sampled", async (t) => {
  const d = await debug(
    t,
    writeScript(`import torch\ndef main():\n    return torch.ones(256, device="${device}")\nkept = main()\n`),
    ["return"],
  );
  await d.stopped();
  await d.finish("next");
  const { span, devices } = d.recording.samples[1]!;
  assert.deepEqual([span.kind, devices.at(-1)!.deltaBytes], ["line", 1024]);
});
