// The debugger holds nothing past the program's last reference. Plain objects show that, on any Python.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { debug } from "../support/debugger";
import { writeScript } from "../support/programs";

const script = writeScript(`import contextlib, copy, gc, weakref
gc.disable()
class Big:
    def __copy__(self):
        alive.add(own := Big())
        inner()
        return 1
def inner():
    scores, early = Big(), Big()
    alive.add(scores), alive.add(early)
    del early  # stop
    print("after the del", len(alive))
    return 1
def outer():
    batch = Big()
    alive.add(batch)
    return inner()
def fails():
    alive.add(own := Big())
    raise KeyError  # fail
def survives():
    with contextlib.suppress(KeyError): fails()
alive = weakref.WeakSet()
print("from the user's call", outer(), len(alive))
print("from a library's call", copy.copy(Big()), len(alive))
print("after an error", survives(), len(alive))
`);
const PLAIN = `after the del 2
from the user's call 1 0
after the del 2
from a library's call 1 0
after an error None 0
`;
const QUESTIONS = [
  ["scores", "hover"],
  ["[scores, early]", "watch"],
  ["scores.absent", "watch"],
  ["1 / len(vars(early))", "repl"],
];

describe("a function's variables go as in a plain run", { concurrency: 2 }, () => {
  for (const command of ["continue", "next", "stepOut", "stepIn"]) {
    test(`after ${command}, whatever the editor has asked`, async (t) => {
      const d = await debug(t, script, ["# stop", "# fail"]);
      for (let stop; (stop = await d.client.nextStop());) {
        const { threadId } = stop;
        const { stackFrames } = await d.client.request("stackTrace", { threadId });
        for (const { id: frameId } of stackFrames) {
          const { scopes } = await d.client.request("scopes", { frameId });
          await d.children(scopes[0].variablesReference);
        }
        for (const [expression, context] of QUESTIONS) {
          await d.client.request("evaluate", { expression, context, frameId: stackFrames[0].id }).catch(() => {});
        }
        d.client.ask(command, { threadId }, () => {});
      }
      assert.equal(d.output("stdout").replace(/^Traceback[^]*?^\w+Error.*\n/gm, ""), PLAIN);
    });
  }
});

test("a stack that the editor asks for while the program runs keeps no variable alive", async (t) => {
  const waiting = writeScript(`import gc, os, time, weakref
gc.disable()
class Big: pass
def waits():
    own = Big()
    while not os.path.exists(__file__ + ".asked"):
        time.sleep(0.05)
    return weakref.ref(own)
print("is alive:", waits()() is not None)  # stop
print("done")
`);
  const d = await debug(t, waiting, ["# stop"]);
  await d.stopped();
  await d.client.request("next", { threadId: d.threadId() });
  while ((await d.frame()).name !== "waits");
  writeFileSync(`${waiting}.asked`, "");
  await d.stopped();
  assert.match(await d.finish(), /is alive: False/);
});
