import assert from "node:assert/strict";
import { test } from "node:test";
import { compareRecordings } from "../../src/analysis/comparing/comparison";
import { checkLimits } from "../../src/analysis/comparing/limits";
import { failureToExplain } from "../../src/analysis/failureWording";
import { mergeRecordings } from "../../src/analysis/merging";
import { runOutcome } from "../../src/editor/recordings/runWording";
import { failureProblems } from "../../src/editor/source/failureProblems";
import { markdownComparison, markdownReport } from "../../src/formats/markdown";
import type { Failure } from "../../src/model/failure";
import type { Recording } from "../../src/model/recording";
import { resultText } from "../../src/terminal/reportText";
import { madeUpFailure, madeUpRun } from "../support/recordings";

const good = (rank?: number) =>
  madeUpRun({
    rank,
    lines: [
      ["a = f()", 1024],
      ["b = g()", 0],
    ],
  });
const failed = (changes: Partial<Failure> = {}, rank?: number): Recording => ({
  ...good(rank),
  failure: { ...madeUpFailure, ...changes },
});

test("a run that failed does not pass for a smaller one", () => {
  assert.match(runOutcome(failed()), /ValueError at train\.py:2$/);
  assert.match(markdownComparison(good(), failed()), /\| Ended early \| no \| ValueError \|/);
  assert.match(compareRecordings(good(), failed()).caveats[0]!, /^The later run failed with ValueError/);
  assert.match(checkLimits(failed(), { baseline: good() }).unchecked[0]!, /the rest of its run was not checked/);
});

test("a signal with no line is a problem at the top of the script, which says why", () => {
  const [problem] = failureProblems(failed({ kind: "signal", type: "SIGKILL", message: "", file: null, line: null }));
  assert.deepEqual([problem?.place, problem?.severity], [{ file: "/job/train.py", line: 1 }, "error"]);
  assert.match(problem!.message, /^SIGKILL\n.*no line is known.*host memory/);
});

test("an out-of-memory error keeps its own account alone", () => {
  const oom = { file: "/job/train.py", line: 2, device: "cuda:0", requestedBytes: 1, allocatedBytes: 1, largest: [] };
  assert.equal(failureToExplain({ ...failed(), oom }), null);
});

test("of several files, the rank's error is shown and not the launcher's", () => {
  const launcher = failed({ type: "ChildFailedError", file: null, line: null });
  const whole = mergeRecordings([launcher, { ...good(0), ended: false }, failed({ rank: 1 }, 1)]);
  assert.deepEqual([whole.failure?.type, whole.failure?.rank], ["ValueError", 1]);
});

test("an error's message stays text", () => {
  const recording = failed({ message: "\x1b[2J<img src=x>\n# [a](b) `" });
  assert.ok(!resultText(recording, (_, text) => text).includes("\x1b"));
  assert.ok(markdownReport(recording).includes("\n`` [2J<img src=x> # [a](b) ` ``\n"));
});
