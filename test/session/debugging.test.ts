import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { encodeMessage, messageDecoder } from "../../src/debug/wire";
import { DEBUGPY_CAPABILITIES } from "../../src/session/debugging/debugpy";
import { debug } from "../support/debugger";
import { device, distDir, lineOf, newFolder, program, python, run, survivors, writeScript } from "../support/programs";

test("steps sent without waiting each give a sample", async (t) => {
  const script = writeScript(
    `import torch\nkept = []\nfor _ in range(500):\n    kept.append(torch.ones(128, device="${device}"))\n`,
  );
  const d = await debug(t, script, ["kept = []"]);
  await d.stopped();
  await Promise.all(Array.from({ length: 201 }, () => d.client.request("next", { threadId: d.threadId() })));
  for (let step = 0; step < 201; step++) await d.stopped();
  const appends = d.recording.samples.filter(({ span }) => span.kind === "line" && span.place.line === 4);
  assert.deepEqual(
    appends.map(({ devices }) => devices.find((each) => each.device === device)!.deltaBytes),
    Array(100).fill(512),
  );
});

test("conditions, logpoints, stepping in and out, setting a variable, pause and exceptions work", async (t) => {
  const script = writeScript(`import time
def square(n):
    result = n * n
    return result
for index in range(5):
    logged = index
    value = square(index)
waiting = True
print("value", value, flush=True)
while waiting:
    time.sleep(0.01)
raise ValueError("on purpose")
`);
  const d = await debug(t, script, [
    { at: "value = square", condition: "index == 4" },
    { at: "logged =", logMessage: "at {index}" },
  ]);
  await d.stopped();
  assert.equal(await d.evaluate("index"), "4");
  assert.equal((await d.step("stepIn")).stoppedAt!.line, lineOf(script, "result = n"));
  const { stackFrames } = await d.client.request("stackTrace", { threadId: d.threadId() });
  assert.deepEqual(
    stackFrames.map((frame) => frame.name),
    ["square", "<module>"],
  );
  await d.client.request("setExpression", { expression: "n", value: "10", frameId: stackFrames[0].id });
  assert.equal((await d.step("stepOut")).span.kind, "range");

  await d.client.request("continue", { threadId: d.threadId() });
  while (!d.output().includes("value 100")) await new Promise((resolve) => setTimeout(resolve, 20));
  assert.equal((await d.step("pause")).reason, "pause");
  await d.evaluate("waiting = False");
  assert.equal((await d.step("continue")).reason, "exception");
  assert.match(d.output(), /at 3\n/);
  assert.deepEqual(d.recording.notices, []);
});

test("with justMyCode off, Step Into enters libraries and never the probe", async (t) => {
  const script = writeScript("import json\nfor _ in range(2):\n    text = json.dumps(1)\n");
  const d = await debug(t, script, ["for _"], { justMyCode: false });
  await d.stopped();
  assert.equal((await d.step("stepIn")).stoppedAt!.line, 3);
  assert.match((await d.step("stepIn")).stoppedAt!.file, /json.__init__\.py$/);
});

test("workers and child processes run free, even over a breakpoint, and add no noise", async (t) => {
  const d = await debug(t, program("workers.py"), ["return torch.tensor", "for method in"]);
  await d.stopped();
  assert.equal(await d.finish(), "fork 14\nspawn 14\nchild\n");
  assert.equal(d.recording.samples.length, 3);
});

test("a module gets its arguments, folder, variables, env file and own sitecustomize", async (t) => {
  const cwd = newFolder();
  const script = writeScript(
    `import json, os, sys, sitecustomize
names = ["FROM_FILE", "BOTH", "PYTHONPATH", "MEMSTEP_PROBE"]
print(json.dumps([sys.argv[1:], os.getcwd(), sitecustomize.MINE, *map(os.environ.get, names)]))
`,
    "tool/main.py",
    cwd,
  );
  writeScript("\ufeffBASE=1\r\nFROM_FILE='a ${BASE}'\r\nBOTH=file\r\n", ".env", cwd);
  const custom = dirname(writeScript("MINE = True\n", "sitecustomize.py"));
  const launch = {
    program: undefined,
    module: "tool.main",
    args: ["a b", "$(c)"],
    cwd,
    envFile: ".env",
    env: { BOTH: "env", PYTHONPATH: custom },
  };
  const d = await debug(t, script, ["names ="], launch);
  await d.stopped();
  assert.deepEqual(JSON.parse(await d.finish()), [["a b", "$(c)"], cwd, true, "a 1", "env", custom, null]);
});

test("a conda environment is activated", async (t) => {
  const prefix = join(newFolder(), "env's $name");
  writeScript(JSON.stringify({ env_vars: { DECLARED: "yes" } }), "conda-meta/state", prefix);
  writeScript('echo noise\nexport FROM_SCRIPT="$CONDA_PREFIX/lib"\n', "etc/conda/activate.d/a.sh", prefix);
  mkdirSync(join(prefix, "bin"));
  symlinkSync(
    (await run(python, ["-c", "import sys; print(sys._base_executable)"])).stdout.trim(),
    join(prefix, "bin/python"),
  );
  const script = writeScript(
    "from os import environ as e\nprint(e['DECLARED'], e['FROM_SCRIPT'], e['PATH'].split(':')[0])\n",
  );
  const d = await debug(t, script, ["print"], { python: join(prefix, "bin/python") });
  await d.stopped();
  assert.equal(await d.finish(), `yes ${prefix}/lib ${prefix}/bin\n`);
});

test("stopping ends a program that is stuck in native code, and its children", async (t) => {
  const marker = newFolder();
  const script = writeScript(
    "import ctypes, subprocess\nsubprocess.Popen(['sleep', '100'])\nctypes.PyDLL(None).sleep(100)\n",
  );
  const d = await debug(t, script, ["PyDLL"], { env: { MARKER: marker } });
  await d.stopped();
  d.client.ask("continue", { threadId: d.threadId() }, () => {});
  await d.client.request("disconnect");
  assert.deepEqual(await survivors(marker), []);
  assert.ok(d.recording.ended);
});

test("every capability that is announced is one of the bundled debugpy's", async (t) => {
  const adapter = spawn(python, [join(distDir, "debugpy/debugpy/adapter")]);
  t.after(() => adapter.stdin.end());
  adapter.stdin.write(
    encodeMessage({ seq: 1, type: "request", command: "initialize", arguments: { adapterID: "debugpy" } }),
  );
  const real = await new Promise<object>((resolve) =>
    adapter.stdout.on(
      "data",
      messageDecoder((message) => message.type === "response" && resolve(message["body"])),
    ),
  );
  const { exceptionBreakpointFilters, ...flags } = DEBUGPY_CAPABILITIES;
  assert.deepEqual({ ...real, ...flags }, real);
  assert.deepEqual(
    exceptionBreakpointFilters!.map((each) => each.filter),
    real["exceptionBreakpointFilters"].map((each) => each.filter),
  );
});
