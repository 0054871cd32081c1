import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { SavedRecording } from "../../src/editor/recordings/savedRecording";
import { ShownRecording } from "../../src/editor/shownRecording";
import { Recorder } from "../../src/session/recorder";
import { FILE, reading, start, stepOver } from "../editor/support/canned";

function followedRun(shown = new ShownRecording()) {
  const recorder = new Recorder();
  recorder.add(start());
  recorder.add({ type: "source", file: FILE, text: "x = 1" });
  shown.follow(recorder);
  const step = (id: number) => recorder.add({ type: "sample", sample: stepOver(id, 1, reading(id)) });
  return { shown, recorder, step };
}
const sampleIds = (shown: ShownRecording) => shown.recording.samples.map(({ id }) => id);

test("a burst of samples is one change, and loses none", async () => {
  const { shown, step } = followedRun();
  const change = new Promise((resolve) => shown.onChange(resolve));
  for (let id = 0; id < 1000; id++) step(id);
  await change;
  assert.equal(shown.histories.get(FILE)?.get(1)?.executions.length, 1000);
});

test("a new run replaces the old one, whose later entries are ignored", () => {
  const old = followedRun();
  old.step(1);
  followedRun(old.shown).step(2);
  old.step(3);
  old.shown.flush();
  assert.deepEqual(sampleIds(old.shown), [2]);
});

test("clearing a live run keeps its source and its session's samples", () => {
  const { shown, recorder, step } = followedRun();
  step(0);
  shown.clear();
  step(1);
  shown.flush();
  assert.deepEqual(sampleIds(shown), [1]);
  assert.equal(shown.recording.sources.size, 1);
  assert.equal(recorder.recording.samples.length, 2);
});

test("the shown recording outlives the window until it is cleared; a damaged file is reported", async (context) => {
  const folder = mkdtempSync(join(tmpdir(), "memstep-saved-"));
  context.after(() => rmSync(folder, { recursive: true }));
  const errors: unknown[] = [];
  const openWindow = async () => {
    const shown = new ShownRecording();
    const saved = new SavedRecording(shown, folder, (error) => errors.push(error));
    await saved.restored;
    return { shown, saved };
  };

  const first = await openWindow();
  followedRun(first.shown).step(7);
  first.saved.dispose();
  const [file = ""] = readdirSync(folder);
  const second = await openWindow();
  assert.deepEqual(second.shown.recording, { ...first.shown.recording, ended: true });

  second.shown.clear();
  second.saved.dispose();
  assert.deepEqual([readdirSync(folder), errors], [[], []]);

  writeFileSync(join(folder, file), '{"entries": [');
  assert.deepEqual(sampleIds((await openWindow()).shown), []);
  assert.equal(errors.length, 1);
});
