// Scripts as people save them, and the things that they do.
import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { debug } from "../support/debugger";
import { device, memstep, newFolder, python, run, writeScript } from "../support/programs";

const ones = (kib: number) => `torch.ones(${kib * 256}, device="${device}")`;
const SAVED_AS = {
  crlf: `import torch\r\n\r\nx = ${ones(1)}\r\n`,
  cr: `import torch\r\rx = ${ones(1)}\r`,
  bom: `\ufeffimport torch\n# \u2028 é\nx = ${ones(1)}`,
  latin1: Buffer.from(`# -*- coding: latin-1 -*-\nimport torch  # é\x85\nx = ${ones(1)}; name = "é"\n`, "latin1"),
  tabs: `import torch\nif True:\n\tx = ${ones(1)}\n`,
  formfeed: `import torch\n\f\nx = ${ones(1)}\n`,
  continued: `import torch\n\nx = \\\n  (\n    ${ones(1)}\n  )\n`,
  linked: `import torch\n\nx = ${ones(1)}\n`,
};

test("each way of saving a file gives the right line, and a file edited mid-run keeps its text", async () => {
  const folder = newFolder();
  for (const [name, text] of Object.entries(SAVED_AS)) {
    if (name === "linked") symlinkSync(writeScript(text), join(folder, "linked.py"));
    else writeScript(text, `${name}.py`, folder);
  }
  const names = Object.keys(SAVED_AS);
  const editing = `import torch, ${names.join(", ")}\nopen(__file__, "w").write("# edited\\n" * 9)\nown = ${ones(2)}\n`;
  const { json, stderr } = await memstep("run", [writeScript(editing, "train.py", folder)]);
  assert.deepEqual(
    json.lines
      .filter((each) => each.device === device && each.ownBytes)
      .map((each) => [/\w+(?=\.py)/.exec(each.file)![0], each.line, each.hits, each.ownBytes])
      .sort(),
    [...names.map((name) => [name, 3, 1, 1024]), ["train", 3, 1, 2048]].sort(),
  );
  assert.match(stderr, /train\.py:3 +own = /);
  assert.match(stderr, /formfeed\.py:3 +x = /);
});

const HABITS = `import os, sys, torch
print(sys.stdin.readline().strip(), sys.customized)
os.chdir("/")
events = []
def traced():
    x = ${ones(1)}
    return x
def tracer(frame, event, arg):
    if frame.f_code.co_filename == traced.__code__.co_filename:
        events.append((event, frame.f_lineno))
        return tracer
sys.settrace(tracer); kept = traced(); sys.settrace(None)
print(events, flush=True)
if not os.fork():
    print("child", flush=True)
    os._exit(3)
print(os.wait()[1] >> 8)
print("x" * 5_000_000, flush=True)
last = ${ones(4)}
os._exit(7)
`;

function withHabits(text = HABITS) {
  const script = writeScript(text);
  const site = dirname(writeScript("import sys\nsys.customized = 'mine'\n", "sitecustomize.py"));
  return { script, options: { input: "typed\n", env: { PYTHONPATH: site } } };
}

test("reading input, chdir, a tracer, a fork, much output and os._exit are as without Memstep", async () => {
  const { script, options } = withHabits();
  const plain = await run(python, [script], options);
  const recorded = await memstep("run", [script], options);
  assert.deepEqual([recorded.stdout, recorded.code], [plain.stdout, 7]);
  const net = (line: number) => recorded.json.lines.find((each) => each.line === line && each.device === device);
  assert.deepEqual([net(6)?.netBytes, net(19)?.netBytes], [1024, 4096]);
  const scanned = await memstep("scan", [script], options);
  assert.equal(scanned.stdout.slice(0, plain.stdout.length), plain.stdout);
});

test("so they are under the debugger", async (t) => {
  const { script, options } = withHabits(HABITS.replace("sys.stdin.readline().strip(), ", ""));
  const plain = await run(python, [script], options);
  const d = await debug(t, script, [], { env: options.env });
  assert.equal(await d.client.nextStop(), null);
  for (const line of plain.stdout.split("\n")) assert.ok(d.output().includes(line), line.slice(0, 80));
  assert.equal(d.client.exitCode, 7);
});
