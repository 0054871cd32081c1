import fc from "fast-check";
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { samplerFor } from "../../src/samplers/registry";
import { ObservedSession, type ObservedSessionOptions } from "../../src/session/debugging/observedSession";
import { Recorder } from "../../src/session/recorder";

const runtimes = [{ type: "toy", expression: "bytes" }];
const levelAt = (line: number) => line * line * 1000;

/** A program whose line N raises memory from levelAt(N) to levelAt(N + 1), under an adapter that answers on demand. */
function observe(
  queuesSteps = false,
  source: object = { path: "/project/a.toy" },
  options: Partial<ObservedSessionOptions> = {},
) {
  let [line, steps, seq] = [1, 0, 0];
  const unanswered: (() => void)[] = [];
  const recorder = new Recorder();
  const answers: Record<string, () => object> = {
    stackTrace: () => ({ stackFrames: [{ id: 1, line, source }] }),
    evaluate: () => ({ result: String(levelAt(line) + (steps ? 7 : 0)) }),
    source: () => ({ content: "from the adapter" }),
  };
  const session = new ObservedSession({
    program: "a.toy",
    sampler: { ...samplerFor("toy", { runtimes }), queuesSteps },
    recorder,
    request: (command) => new Promise((resolve) => unanswered.push(() => resolve(answers[command]!()))),
    ...options,
  });
  const event = (name: string) =>
    session.fromAdapter({ type: "event", event: name, body: { reason: "step", threadId: 1 } });
  const request = (command: string, args = {}) =>
    session.toAdapter({ type: "request", seq: ++seq, command, arguments: { threadId: 1, ...args } });
  const actions = {
    answer: () => unanswered.shift()?.(),
    press() {
      request("next");
      steps = queuesSteps ? steps + 1 : 1;
    },
    finishLine() {
      if (!steps) return;
      line++;
      steps--;
      event("stopped");
    },
  };
  async function answerAll() {
    for (await settle(); unanswered.length; await settle()) actions.answer();
  }
  async function step() {
    actions.press();
    actions.finishLine();
    await answerAll();
  }
  event("stopped");
  const { recording } = recorder;
  const spans = () => recording.samples.map(({ span, devices }) => [span.kind, devices[0]?.deltaBytes]);
  return { session, recording, actions, answerAll, step, event, request, spans, line: () => line };
}

test("however steps and answers interleave, no line gets a wrong figure and the ranges cover the rest", async () => {
  const names = fc.array(fc.constantFrom("answer", "answer", "answer", "press", "finishLine" as const), {
    maxLength: 80,
    size: "max",
  });
  const seen = new Set<string>();
  await fc.assert(
    fc.asyncProperty(names, fc.boolean(), async (chosen, queuesSteps) => {
      const { recording, actions, answerAll } = observe(queuesSteps);
      await answerAll();
      for (const name of chosen) {
        actions[name]();
        await settle();
      }
      for (const { span, stoppedAt, devices } of recording.samples.slice(1)) {
        assert.notEqual(span.kind, "start");
        seen.add(span.kind);
        if (span.kind !== "line") continue;
        assert.equal(stoppedAt?.line, span.place.line + 1);
        assert.equal(devices[0]?.deltaBytes, levelAt(span.place.line + 1) - levelAt(span.place.line));
      }
      const total = recording.samples.reduce((sum, { devices }) => sum + devices[0]!.deltaBytes, 0);
      assert.equal(total, recording.samples.at(-1)?.devices[0]?.allocatedBytes);
    }),
    { seed: 6, numRuns: 400 },
  );
  assert.deepEqual([...seen].sort(), ["line", "range"]);
});

test("an overtaken sample makes a range of the lines around it, and the next line is exact again", async () => {
  const { actions, answerAll, step, spans } = observe();
  await answerAll();
  actions.press();
  actions.finishLine();
  await step();
  await step();
  assert.deepEqual(spans(), [
    ["start", 1000],
    ["range", 8000],
    ["line", 7000],
  ]);
});

test("what the console may have allocated is not blamed on the next line", async () => {
  const { answerAll, step, request, spans } = observe();
  await answerAll();
  request("evaluate", { context: "repl" });
  await step();
  await step();
  assert.deepEqual(
    spans().map(([kind]) => kind),
    ["start", "range", "line"],
  );
});

test("a stop that is announced again is not sampled again", async () => {
  const { answerAll, event, step, spans } = observe();
  await answerAll();
  event("stopped");
  await answerAll();
  await step();
  assert.deepEqual(spans(), [
    ["start", 1000],
    ["line", 3000],
  ]);
});

test("a cell's text comes from the editor, and an unmapped file's from the adapter", async () => {
  const cell = "vscode-notebook-cell:/project/a.ipynb#W1s";
  const inCell = observe(false, { path: cell }, { textOf: (path) => (path === cell ? "x = 1" : undefined) });
  const remote = observe(false, { path: "/remote/a.toy", sourceReference: 3 });
  await Promise.all([inCell.answerAll(), remote.answerAll()]);
  assert.deepEqual([...inCell.recording.sources], [[cell, "x = 1"]]);
  assert.deepEqual([...remote.recording.sources], [["/remote/a.toy", "from the adapter"]]);
});

test("a late start says that its levels are relative, and nothing follows the end", async () => {
  const sampler = {
    sample: async () => ({ devices: [{ device: "cpu", allocatedBytes: 0 }], relativeDevices: ["cpu"] }),
  };
  const { answerAll, step, session, recording } = observe(false, undefined, { sampler });
  await answerAll();
  session.end();
  await step();
  assert.match(recording.notices.join(), /on cpu .* relative/);
  assert.deepEqual([recording.samples.length, recording.ended], [1, true]);
});

test("a user's expression is read as adapters print numbers, and anything else is refused", async () => {
  const read = async (result: string) => {
    const facts = Promise.resolve({ exception: null, stack: [], ran: null, pid: null });
    return (await samplerFor("toy", { runtimes }).sample(async () => result, facts)).devices[0]?.allocatedBytes;
  };
  for (const result of ["1024", "'1024'", "1024n", "0x400", "1.024e+03", "$1 = 1024", "(long) $0 = 1024", "1024.0"]) {
    assert.equal(await read(result), 1024, result);
  }
  for (const result of ["", "nil", "-1", "12 MB", "Error at line 3"])
    await assert.rejects(read(result), /not a number of bytes/);
  assert.throws(() => samplerFor("toy", { runtimes: [{ type: "toy", expression: " " }] }), /has no expression/);
});
