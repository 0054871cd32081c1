// A program that ends in an exception, a signal or an exit code. Most need no PyTorch, and so are quick.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { debug } from "../support/debugger";
import { endlessTraining, LEAK, whenPrinted } from "../support/endless";
import { distDir, lineOf, memstep, newFolder, program, python, run, writeScript } from "../support/programs";
import { cli, open } from "../support/recordings";

const LATE_CRASH = program("failing/late_crash.py");
const MORE_ITERATIONS = /Inconclusive|at least \d+ iterations|for longer|takes 8 iterations/;
const NO_CORE = "import ctypes, os, resource\nresource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n";

test("a scan that crashes in its fourth iteration names the error and its line", async () => {
  const { json, stdout, code } = await memstep("scan", [LATE_CRASH]);
  const { type, message, file, line } = json.failure;
  assert.deepEqual([type, file, line, json.verdict, code], ["RuntimeError", LATE_CRASH, 6, "inconclusive", 2]);
  assert.match(message, /^mat1 and mat2 shapes cannot be multiplied \(64x255 and 256x256\)/);
  assert.match(stdout, /The program failed: RuntimeError at late_crash\.py:6\n {2}mat1 and mat2/);
  assert.ok(stdout.includes(`${LATE_CRASH}:6  out = model(`));
  assert.doesNotMatch(stdout, MORE_ITERATIONS);
});

test("a run that crashes says so in every report, and is not within its limits", async () => {
  const [out, sarif] = [join(newFolder(), "run.memstep"), join(newFolder(), "run.sarif")];
  const { json, stderr, code } = await memstep("run", ["--out", out, "--max-growth", "0", LATE_CRASH]);
  assert.deepEqual([json.failure.type, json.failure.line, code], ["RuntimeError", 6, 1]);
  assert.match(stderr, /The program failed: RuntimeError at late_crash\.py:6/);
  assert.doesNotMatch(stderr, MORE_ITERATIONS);
  assert.doesNotMatch(stderr, /Within the limits/);
  const { stdout } = await cli(["report", "--markdown", "-", "--sarif", sarif, out]);
  assert.match(stdout, /### Failed: RuntimeError at late.?_crash\.py:6\n\n`mat1 and mat2/);
  const [{ ruleId, locations }] = JSON.parse(readFileSync(sarif, "utf8")).runs[0].results;
  assert.deepEqual([ruleId, locations[0].physicalLocation.region.startLine], ["failure", 6]);
});

/** The line is the one that ends in `# here`, or none. */
const CASES: Record<string, [script: string, type: string, message: RegExp, code: number]> = {
  "an error in a library": [
    "import json\ndef load():\n    json.loads('{')  # here\nload()",
    "JSONDecodeError",
    /^Expecting property/,
    1,
  ],
  "a syntax error": ["x = 1\ny = = 2  # here", "SyntaxError", /^invalid syntax$/, 1],
  "endless recursion": ["def f(): f()  # here\nf()", "RecursionError", /^maximum recursion/, 1],
  "a missing module": ["import no_such_thing  # here", "ModuleNotFoundError", /no_such_thing/, 1],
  "an excepthook that exits at once": [
    "import os, sys\nsys.excepthook = lambda *_: os._exit(7)\n1 / 0  # here",
    "ZeroDivisionError",
    /by zero/,
    7,
  ],
  "an error that cannot be printed": [
    "class Odd(Exception):\n    def __str__(self): raise ValueError\nraise Odd  # here",
    "Odd",
    /^$/,
    1,
  ],
  "an error that is caught for an exit": [
    "import sys\ntry:\n    {}['lr']  # here\nexcept Exception:\n    sys.exit(1)",
    "KeyError",
    /'lr'/,
    1,
  ],
  "an error in a pool's worker": [
    "import multiprocessing\ndef work(x):\n    return 1 / x  # here\n" +
      "if __name__ == '__main__':\n    with multiprocessing.Pool(1) as pool:\n        pool.map(work, [0])",
    "ZeroDivisionError",
    /by zero/,
    1,
  ],
  "an exit with a message": ["import sys\nsys.exit('no data')  # here", "SystemExit", /^no data$/, 1],
  "a hard exit": ["import os\nos._exit(3)  # here", "SystemExit", /^$/, 3],
  "a raised exit after a caught one": [
    "import sys\ntry:\n    sys.exit(2)\nexcept SystemExit:\n    pass\nraise SystemExit(4)",
    "SystemExit",
    /^$/,
    4,
  ],
  "a segmentation fault": [`${NO_CORE}def f():\n    ctypes.string_at(0)  # here\nf()`, "SIGSEGV", /^Segm/, 139],
  "an abort": [`${NO_CORE}os.abort()  # here`, "SIGABRT", /^Aborted$/, 134],
  "a kill": ["import os\nos.kill(os.getpid(), 9)", "SIGKILL", /^Killed$/, 137],
  "a termination": ["import os, time\nos.kill(os.getpid(), 15)\ntime.sleep(60)", "SIGTERM", /^Terminated$/, 143],
};
for (const [name, [text, type, message, exitCode]] of Object.entries(CASES)) {
  test(`${name} is named`, async () => {
    const script = writeScript(`${text}\n`, "entraîne 训.py");
    // Named as a script, one that does not compile is refused before it runs.
    const { json, code, stderr } = await memstep("run", [...(type === "SyntaxError" ? ["--", "python"] : []), script]);
    const place = text.includes("# here") ? [script, lineOf(script, "# here")] : [null, null];
    const { failure } = json;
    assert.deepEqual([failure.type, failure.file, failure.line, code], [type, ...place, exitCode]);
    assert.match(failure.message, message);
    assert.match(stderr, /^The program failed: /m);
    assert.doesNotMatch(stderr, /memstep_probe|Fatal Python error|^memstep: /m);
  });
}

test("a syntax error in an imported file is at its own line", async () => {
  const broken = writeScript("\n\ndef f(:\n", "layers.py");
  const script = writeScript("import layers\n", "train.py", dirname(broken));
  const { failure } = (await memstep("scan", [script])).json;
  assert.deepEqual([failure.file, failure.line, failure.callers], [broken, 3, [{ file: script, line: 1 }]]);
});

test("a cause and a group's members keep their lines", async () => {
  const script = writeScript(`import sys
try:
    int("x")
except ValueError as error:
    first = error
if sys.version_info < (3, 11):
    raise RuntimeError("all failed") from first
raise RuntimeError("all failed") from ExceptionGroup("tasks", [first])
`);
  const { json, stderr } = await memstep("run", [script]);
  const { type, line } = json.failure.related.at(-1);
  assert.deepEqual([json.failure.type, type, line], ["RuntimeError", "ValueError", 3]);
  assert.match(stderr, /caused by .*ValueError: invalid literal.*\n +\S+train\.py:3 {2}int\("x"\)/s);
});

test("what a program survives is no failure, and it sees faulthandler and sys.exit as they are", async () => {
  const script = writeScript(`import code, faulthandler, pickle, subprocess, sys, threading
class App:
    quit = sys.exit
try:
    App().quit(2)
except SystemExit as error:
    print(error.code, sys.exit, pickle.loads(pickle.dumps(sys.exit)) is sys.exit)
subprocess.run([sys.executable, "-c", "1 / 0"])
threading.Thread(target=lambda: 1 / 0).start()
code.InteractiveInterpreter().runsource("1 / 0")
print(faulthandler.is_enabled(), faulthandler.disable(), faulthandler.enable(), faulthandler.is_enabled())
`);
  const { json, code, stdout } = await memstep("run", [script]);
  assert.deepEqual([json.failure, code, stdout], [null, 0, (await run(python, [script])).stdout]);
});

test("a program's own faulthandler keeps its report", async () => {
  const script = writeScript(`${NO_CORE}import faulthandler\nfaulthandler.enable()\nctypes.string_at(0)\n`);
  const { json, stderr } = await memstep("run", [script]);
  assert.match(stderr, /Fatal Python error: Segmentation fault.*train\.py", line 5/s);
  assert.equal(json.failure.type, "SIGSEGV");
});

test("Ctrl+C is an interruption at the line that ran", async () => {
  const script = writeScript("import time\nprint('ready', flush=True); time.sleep(60)\n");
  const onOutput = whenPrinted({ ready: (pid) => process.kill(pid, "SIGINT") });
  const { json, code, stderr } = await memstep("run", [script], { onOutput });
  assert.deepEqual([json.failure.type, json.failure.line, code], ["KeyboardInterrupt", 2, 130]);
  assert.match(stderr, /^Interrupted at train\.py:2$/m);
});

test("a pipe that hides the exit code does not hide the error", async () => {
  const { json, code } = await memstep("run", ["--", "sh", "-c", 'python "$0" | cat', writeScript("\n1 / 0\n")]);
  assert.deepEqual([json.failure.type, json.failure.line, code], ["ZeroDivisionError", 2, 0]);
});

test("memstep.pyz records the error", async () => {
  const out = join(newFolder(), "run.memstep");
  await run(python, [join(distDir, "memstep.pyz"), "--out", out, writeScript("\n1 / 0\n")]);
  const { failure } = open(out);
  assert.deepEqual([failure?.type, failure?.line], ["ZeroDivisionError", 2]);
});

test("a leak that was found before the crash stays, beside the error", async () => {
  const { json, code, stdout } = await memstep("scan", ["--to-end", endlessTraining(`${LEAK}; assert step < 20`)]);
  assert.deepEqual([json.verdict, json.failure.type, code], ["leak", "AssertionError", 1]);
  assert.match(stdout, /Leak: 1\.0 KiB.*The program failed: AssertionError/s);
});

test("an error in a DataLoader's worker is at the dataset's line", async () => {
  const script = writeScript(`import torch
class Data(torch.utils.data.Dataset):
    def __len__(self):
        return 4
    def __getitem__(self, index):
        raise ValueError(f"bad sample {index}")
if __name__ == "__main__":
    for batch in torch.utils.data.DataLoader(Data(), num_workers=1):
        pass
`);
  const { type, message, line, callers } = (await memstep("run", [script])).json.failure;
  assert.deepEqual([type, line, callers], ["ValueError", 6, [{ file: script, line: 8 }]]);
  assert.match(message, /^bad sample 0\n.*DataLoader worker process 0/);
});

test("a scan from a paused session names the error at which the debugger stops", async (t) => {
  const d = await debug(t, LATE_CRASH, ["model = "]);
  await d.stopped();
  const { failure, summary } = await d.session.scan({}, new AbortController().signal);
  assert.deepEqual([failure?.type, failure?.line], ["RuntimeError", 6]);
  assert.doesNotMatch(summary, MORE_ITERATIONS);
});
