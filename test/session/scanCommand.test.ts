import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { endlessTraining, LEAK, LOOP_LINE, whenPrinted } from "../support/endless";
import {
  device,
  distDir,
  lineOf,
  memstep,
  MiB,
  newFolder,
  onCuda,
  program,
  root,
  run,
  writeScript,
} from "../support/programs";

test("the suggested edit removes the leak, and the recording gives the same report", async () => {
  const example = join(root, "examples/leaky_metric.py");
  const [out, again] = [join(newFolder(), "scan.memstep"), join(newFolder(), "again.json")];
  const { json, stdout } = await memstep("scan", ["--out", out, example]);
  assert.match(
    stdout,
    /kept by {4}leaky_metric\.py:20 {2}total \+= error\n.*total\.grad_fn.*\n {2}fix {8}total \+= error\.item\(\)/,
  );
  assert.equal(json.findings[0].iterationsToOutOfMemory !== null, onCuda);
  await run(process.execPath, [join(distDir, "cli.js"), "report", "--json", again, out]);
  assert.deepEqual(JSON.parse(readFileSync(again, "utf8")), json);
  const { before, after } = json.findings[0].fix.edit;
  const fixed = await memstep("scan", [writeScript(readFileSync(example, "utf8").replace(before, after))]);
  assert.deepEqual([fixed.json.verdict, fixed.code], ["clean", 0]);
});

test("the time budget leaves out start-up, and ends the program between iterations", async () => {
  const { json, stdout, stderr } = await memstep("scan", ["--max-time", "1", "--end", "exit", endlessTraining(LEAK)]);
  assert.match(stdout, /finally ran, inside: False\natexit ran/);
  assert.match(stderr, /Provisional.*Leak: 1\.0 KiB/);
  assert.deepEqual([json.verdict, json.findings[0].bytesPerIteration], ["leak", 1024]);
  assert.match(json.summary, /no epoch's end was seen.*time budget/);
});

test("Ctrl+C gives what has been seen, and all that the program has printed", async () => {
  const onOutput = whenPrinted({ Provisional: (pid) => process.kill(pid, "SIGINT") });
  const script = endlessTraining(`${LEAK}; print("step", step)`);
  const { json, stdout } = await memstep("scan", [script], { onOutput, env: { PYTHONUNBUFFERED: undefined } });
  assert.match(stdout, new RegExp(`^step ${json.iterations - 1}$`, "m"));
  assert.doesNotMatch(stdout, /finally ran|atexit ran/);
  assert.match(json.summary, /cancelled/);
  assert.equal(json.verdict, "leak");
});

test("a named loop is watched for the iterations asked, and the program can run on", async () => {
  const script = endlessTraining("pass", "range(60)");
  const args = ["--loop", `${script}:${LOOP_LINE}`, "--skip", "4", "--iterations", "8", "--keep-running", script];
  const { json, stdout } = await memstep("scan", args);
  assert.deepEqual([json.verdict, json.iterations, json.loop.line], ["clean", 12, LOOP_LINE]);
  assert.match(stdout, /ran to its end/);
});

test("a list that the epoch's end will clear is no leak to a scan that ends before it", async () => {
  const { json, code } = await memstep("scan", ["--iterations", "30", join(root, "test/corpus/click_model.py")]);
  assert.deepEqual([json.verdict, json.findings, code], ["inconclusive", [], 2]);
  assert.match(json.summary, /click_model\.py:10 may empty it/);
});

const inconclusive: [string, () => string, RegExp][] = [
  ["too few iterations", () => endlessTraining(LEAK, "range(3)"), /too few.*at least 8/],
  ["a crash", () => endlessTraining("assert step < 15"), /failed with AssertionError at train\.py:\d+/],
  ["no PyTorch", () => writeScript("for _ in range(20):\n    pass\n"), /No loop over tensors/],
];
for (const [name, script, summary] of inconclusive) {
  test(`${name} is inconclusive`, async () => {
    const { json, code } = await memstep("scan", [script()]);
    assert.deepEqual([json.verdict, code], ["inconclusive", 2]);
    assert.match(json.summary, summary);
  });
}

test("a run that dies of memory in its fourth iteration still gets its finding", async () => {
  const script = program("runs_out.py");
  const { json, code } = await memstep("scan", [script]);
  const [{ holder, bytesPerIteration, keptAt }] = json.findings;
  assert.deepEqual([json.verdict, code, json.findings.length], ["oom", 1, 1]);
  assert.deepEqual([holder, bytesPerIteration, keptAt.line], ["kept[*]", 16 * MiB, lineOf(script, "kept.append")]);
  assert.equal(json.oom.largest[0].allocatedAt.line, lineOf(script, "block = "));
});

test("a launcher's child is scanned", async () => {
  const script = endlessTraining(LEAK, "range(30)");
  const { json } = await memstep("scan", ["--", "sh", "-c", 'RANK=3 python "$0"; true', script]);
  assert.deepEqual(
    json.findings.map((finding) => [finding.rank, finding.device]),
    [[3, device]],
  );
});
