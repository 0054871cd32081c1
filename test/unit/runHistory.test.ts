import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { MAX_RUNS, RunHistory } from "../../src/editor/recordings/runHistory";
import { readRecording } from "../../src/session/files/followRecording";
import { Recorder } from "../../src/session/recorder";
import { reading, start, stepOver } from "../editor/support/canned";

function newHistory(context: TestContext) {
  const folder = mkdtempSync(join(tmpdir(), "memstep-history-"));
  context.after(() => rmSync(folder, { recursive: true, force: true }));
  context.mock.timers.enable({ apis: ["setTimeout", "Date"], now: 1_700_000_000_000 });
  const errors: unknown[] = [];
  const open = () => new RunHistory(folder, (error) => errors.push(error));
  const history = open();
  const run = (program: string, steps: number) => {
    const recorder = new Recorder();
    history.track(recorder);
    recorder.add(start("steps", program));
    for (let id = 0; id < steps; id++) {
      recorder.add({ type: "sample", sample: stepOver(id, 1, reading(id)) });
      context.mock.timers.tick(1000);
    }
    return recorder;
  };
  return { folder, history, open, run, errors };
}

test("a run that never pauses is on disk before it ends, privately, for the next window to open", (context) => {
  const { open, run } = newHistory(context);
  const { recording } = run("/p/a <b>.py", 2);
  const [kept] = open().list();
  assert.match(kept?.name ?? "", /^a-b-\d{8}-\d{6}\.memstep$/);
  assert.equal(kept?.outcome, "Debugged · 2 stops · peak 500.0 MiB cuda:0");
  assert.equal(statSync(kept.file).mode & 0o077, 0);
  const reopened = new Recorder();
  readRecording(kept.file, reopened);
  assert.deepEqual(reopened.recording.samples, recording.samples);
});

test("only the latest runs that measured something are kept", (context) => {
  const { folder, history, run, errors } = newHistory(context);
  for (let index = 0; index < MAX_RUNS + 3; index++) run(`run${index}.py`, 1).add({ type: "end" });
  run("empty.py", 0).add({ type: "end" });
  const programs = history.list().map(({ program }) => program);
  assert.deepEqual([programs[0], programs.at(-1)], [`run${MAX_RUNS + 2}.py`, "run3.py"]);
  assert.deepEqual([readdirSync(folder).length, errors], [MAX_RUNS, []]);
});

test("storage that cannot be written is reported, and the run goes on", (context) => {
  const { folder, run, errors } = newHistory(context);
  rmSync(folder, { recursive: true });
  writeFileSync(folder, "");
  run("train.py", 1).add({ type: "end" });
  assert.equal(errors.length, 1);
});
