import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { device, lineOf, memstep, MiB, newFolder, onCuda, writeScript } from "../support/programs";
import { cli } from "../support/recordings";

const training = (body: string, last = "") => `import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
model = torch.nn.Linear(64, 64).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
kept = []
for step in range(40):
${body}
    model(torch.ones(8, 64, device=device)).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
    del scratch
${last}
`;
const scratch = (mebibytes: number) =>
  `    scratch = torch.empty(${mebibytes} * 2**20, dtype=torch.uint8, device=device)`;
const LEAKY = training(`    note = torch.zeros(1024, device=device)\n${scratch(64)}\n    kept.append(note)`);
const resultsIn = (file: string) =>
  JSON.parse(readFileSync(file, "utf8")).runs[0].results.map(({ ruleId, locations: [{ physicalLocation: at }] }) => [
    ruleId,
    at.artifactLocation.uri,
    at.region.startLine,
  ]);

test("limits and a baseline fail a run that passes them and name its lines, and compare ranks those", async () => {
  const folder = newFolder();
  const [before, after, sarif] = ["before.memstep", "after.memstep", "memory.sarif"].map((name) =>
    join(folder, name),
  ) as [string, string, string];
  const limits = ["--max-peak", "60MiB", "--max-growth", "1KiB"];
  const clean = await memstep("run", [
    ...limits,
    "--out",
    before,
    writeScript(training(scratch(32)), "train.py", folder),
  ]);
  assert.deepEqual([clean.code, clean.json.limits], [0, { breaches: [], unchecked: [] }]);

  const script = writeScript(LEAKY, "train.py", folder);
  const leaky = await memstep("run", [...limits, "--out", after, "--sarif", sarif, script], { cwd: folder });
  const [peak, growth] = leaky.json.limits.breaches;
  assert.deepEqual([leaky.code, growth.actualBytes, growth.place.line], [1, 4096, lineOf(script, "note =")]);
  assert.match(leaky.stderr, /grows by 4\.0 KiB per iteration, over the limit of 1\.0 KiB.*train\.py:8: note = /);
  assert.match(peak.message, /train\.py:9: scratch = /);
  assert.deepEqual(resultsIn(sarif), [
    ["peak-limit", "train.py", peak.place.line],
    ["growth-limit", "train.py", 8],
  ]);

  const held = await cli(["report", "--baseline", before, after]);
  assert.equal(held.code, 1);
  assert.match(held.stderr, /The peak on .* over the baseline's .*train\.py:9: scratch = /);
  assert.equal((await cli(["report", "--baseline", after, before])).code, 0);

  const { peakBytes, lines } = JSON.parse((await cli(["compare", "--json", "-", before, after])).stdout);
  assert.deepEqual(peakBytes, { before: clean.json.devices[0].peakBytes, after: peak.actualBytes });
  const { file, device: on, beforeBytes, afterBytes } = lines.slice(0, 2).find(({ line }) => line === 9);
  assert.deepEqual([file, on, beforeBytes, afterBytes], [script, device, 32 * MiB, 64 * MiB]);
});

test("a program's own failure keeps its code, and a bad limit stops before the program starts", async () => {
  const script = writeScript(training(scratch(1), "print('ran'); raise SystemExit(7)"));
  assert.equal((await memstep("run", ["--max-peak", "1KiB", script])).code, 7);
  for (const args of [
    ["--max-peak", "lots"],
    ["--max-growth", "5%"],
    ["--baseline", "none.memstep"],
    ["--tolerance", "5%"],
  ]) {
    const { code, stdout } = await memstep("run", [...args, script]);
    assert.deepEqual([code, stdout], [2, ""], args.join(" "));
  }
});

test("a scan's finding comes as SARIF, and as fixed when scans are compared", async () => {
  const script = writeScript(LEAKY);
  const cwd = dirname(script);
  await memstep("scan", ["--sarif", "scan.sarif", "--out", "before.memstep", script], { cwd });
  assert.deepEqual(resultsIn(join(cwd, "scan.sarif")), [["leak", "train.py", lineOf(script, "kept.append")]]);
  await memstep(
    "scan",
    ["--out", "after.memstep", writeScript(LEAKY.replace("kept.append(note)", "pass"), "train.py", cwd)],
    { cwd },
  );
  const { stdout } = await cli(["compare", "before.memstep", "after.memstep"], { cwd });
  assert.match(stdout, /Fixed: a leak of 4\.0 KiB per iteration .* held by kept\[\*\]/);
  assert.match(stdout, /train\.py:8 +note = .*\+4\.0 KiB +– +−4\.0 KiB/);
});

test("a peak counts though the program resets its counter", { skip: !onCuda }, async () => {
  const script = writeScript(`import torch
for _ in range(3):
    torch.empty(100 * 2**20, dtype=torch.uint8, device="cuda").dim()
    torch.cuda.reset_peak_memory_stats()
`);
  const { code, json } = await memstep("run", ["--max-peak", "50MiB", script]);
  assert.deepEqual([code, json.limits.breaches[0].actualBytes], [1, 100 * 2 ** 20]);
});
