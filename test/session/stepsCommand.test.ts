import assert from "node:assert/strict";
import { readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { device, memstep, newFolder, writeScript } from "../support/programs";

const steps = (script: string, line: number, count: number, options = {}, ...args: string[]) =>
  memstep("steps", ["--break", `${script}:${line}`, "--count", String(count), script, ...args], options);

const TWO_LINES = "a = 1\nb = 2\n";
const endings: [string, string, number, number, RegExp][] = [
  ["a syntax error", "a = 1\nb = (\n", 1, 2, /SyntaxError in .*train\.py, line 2/],
  [
    "a breakpoint that is never reached",
    "import sys\nif not sys:\n    a = 1\n",
    3,
    2,
    /never reached the breakpoint at train\.py:3/,
  ],
  ["a breakpoint past the end", TWO_LINES, 9, 2, /names line 9, but .* ends at line 2/],
  ["a crash before the breakpoint", "import no_such_module\nb = 2\n", 2, 2, /before it reached.*ModuleNotFoundError/],
  ["an exception in a step", "a = 1\n1 / 0\n", 1, 1, /crashed in step 2 of 5, at train\.py:2: ZeroDivisionError/],
  ["an exit in a step", "import os\nos._exit(7)\n", 2, 1, /exit code 7 in step 1 of 5/],
  ["a kill in a step", "import os\nos.kill(os.getpid(), 9)\n", 2, 1, /ended with exit code \d+ in step 1 of 5/],
  ["a script without PyTorch", TWO_LINES.repeat(4), 1, 0, /had not imported PyTorch/],
];
for (const [name, text, line, code, message] of endings) {
  test(`${name} gives one clear message`, async () => {
    const result = await steps(writeScript(text), line, 5);
    assert.match(result.stderr, message);
    assert.equal(result.stderr.trim().split("\n").length, 1, result.stderr);
    assert.equal(result.code, code);
  });
}

test("bad arguments are refused before anything runs", async () => {
  const script = writeScript("print('ran')\n");
  const at = ["--break", `${script}:1`];
  const cases: [string[], RegExp][] = [
    [[...at, "--python", "/no/such/python", script], /no Python interpreter at \/no\/such\/python/],
    [[...at, "--python", "/bin/true", script], /did not run as a Python interpreter/],
    [[...at, "absent.py"], /script .*absent\.py does not exist/],
    [[...at, "--json", "/no/such/out.json", script], /--json cannot write/],
    [[...at, "--out", script], /would overwrite|Name the program/],
    [[...at, "--count", "many", script], /whole number/],
    [["--break", "train.py", script], /FILE:LINE/],
    [at, /Name the program/],
  ];
  for (const [args, message] of cases) {
    const { code, stdout, stderr } = await memstep("steps", args);
    assert.match(stderr, message);
    assert.deepEqual([code, stdout], [2, ""]);
  }
});

test("odd paths, a link, CRLF and Latin-1 work; arguments, input and output pass through", async () => {
  const text = `# coding: latin-1\r\nimport sys, torch\r\nprint(sys.argv[1:], input())\r\n\fx = torch.ones(256, device="${device}")  # é\x1b[2J\r\ny = 1\r\n`;
  const real = writeScript(Buffer.from(text, "latin1"), `it's "ü" $(x)/träin 训.py`);
  const link = join(newFolder(), "a link");
  symlinkSync(dirname(real), link);
  const script = join(link, "träin 训.py");
  const recording = join(newFolder(), "run.memstep");
  const args = ["--out", recording, "--break", `${script}:3`, "--count", "2", script, "--count", "a b"];
  const { code, stdout, stderr, json } = await memstep("steps", args, { input: "typed\n" });
  assert.deepEqual([code, stderr], [0, ""]);
  assert.match(stdout, /^\['--count', 'a b'\] typed$/m);
  assert.match(stdout, /träin 训\.py:4 .*# é.*\+1\.0 KiB/);
  assert.ok(!stdout.includes("\x1b"));
  const { file, line, deltaBytes } = json.steps.at(-1);
  assert.deepEqual([file, line, deltaBytes], [script, 4, 1024]);
  assert.equal(JSON.parse(readFileSync(recording, "utf8").split("\n")[0]).version, 1);
});

test("an interrupt ends the program", async () => {
  const script = writeScript("import time\nprint('ready')\ntime.sleep(100)\nlate = 1\n");
  const { code } = await steps(script, 4, 1, {
    onOutput: (output, pid) => output === "ready\n" && process.kill(pid, "SIGINT"),
  });
  assert.equal(code, 130);
});
