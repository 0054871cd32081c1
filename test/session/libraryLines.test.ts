import assert from "node:assert/strict";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { readRecording } from "../../src/session/files/followRecording";
import { Recorder } from "../../src/session/recorder";
import { debug } from "../support/debugger";
import { device, distDir, lineOf, memstep, MiB, newFolder, python, run, writeScript } from "../support/programs";

const MODELS = `import threading
import torch

class Wide(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1 << 18))
        self.gate = torch.nn.Sigmoid()

    def forward(self, x, callback=None):
        scaled = x * self.weight
        doubled = self._forward_twice(scaled)
        extra = callback and callback()
        for _ in range(3):
            pass
        return self.gate(doubled), extra

    def _forward_twice(self, x):
        return x.repeat(2)

def fit(model, x, steps, kept):
    for _ in range(steps):
        output = model(x)[0]
        output.sum().backward()
        kept.append(output.detach())

def in_thread(model, x):
    results = []
    thread = threading.Thread(target=lambda: results.append(model(x)))
    thread.start()
    thread.join()
    return results
`;

/** A script, and a package that is installed for it. */
function project(body: string) {
  const packages = join(newFolder(), "site-packages");
  const library = writeScript(MODELS, "zoo/models.py", packages);
  const script = writeScript(`import torch
from zoo import models
model = models.Wide().to("${device}")
x = torch.ones(1 << 18, device="${device}")
${body}`);
  return { library, script, env: { PYTHONPATH: packages } };
}

function recordingIn(file: string) {
  const recorder = new Recorder();
  readRecording(file, recorder);
  return recorder.recording;
}

const lineAt = (json, file: string, text: string) =>
  json.lines.find((each) => each.file === file && each.line === lineOf(file, text) && each.device === device);

test("a run measures a library's forward methods, and the user's lines keep their figures", async () => {
  const { library, script, env } = project(`def mine():
    return torch.ones(1 << 20, device="${device}")
result = model(x, mine)
threaded = models.in_thread(model, x)
`);
  const { json, stderr } = await memstep("run", [script], { env });
  const inMib = (file: string, text: string) => {
    const { hits, netBytes, ownBytes, library } = lineAt(json, file, text);
    return [hits, netBytes / MiB, ownBytes / MiB, library];
  };
  assert.deepEqual(inMib(library, "scaled = "), [1, 1, 1, true]);
  assert.deepEqual(inMib(library, "doubled = "), [1, 2, 0, true]);
  assert.deepEqual(inMib(library, "return x.repeat"), [1, 2, 2, true]);
  assert.deepEqual(inMib(library, "extra = "), [1, 4, 0, true]);
  assert.deepEqual(inMib(library, "return self.gate"), [1, 2, 2, true]);
  assert.deepEqual(inMib(script, "result = "), [1, 6, 2, undefined]);
  assert.deepEqual(inMib(script, "threaded = "), [1, 2, 2, undefined]);
  assert.equal(lineAt(json, library, "self.weight = "), undefined);
  assert.deepEqual([...new Set(json.lines.map(({ file }) => file))].sort(), [library, script].sort());
  assert.match(stderr, /train\.py:7 [^]*models\.py:11 +scaled = x \* self\.weight +\+1\.0 MiB/);
  assert.deepEqual(json.notices, []);

  const excluded = await memstep("run", ["--exclude", dirname(library), script], { env });
  assert.deepEqual([...new Set(excluded.json.lines.map(({ file }) => file))], [script]);
});

test("a followed library has all its lines measured, but gets neither the loop nor the blame", async () => {
  const { library, script, env } = project("kept = []\nmodels.fit(model, x, 30, kept)\n");
  const out = join(newFolder(), "run.memstep");
  const options = ["--follow", "zoo.models", "--follow", "zo", "--max-growth", "1KiB", "--max-peak", "1MiB"];
  const { json } = await memstep("run", [...options, "--out", out, script], { env });
  assert.equal(lineAt(json, library, "output = ").largestBytes, 2 * MiB);
  assert.match(json.notices.join(), /^zo cannot be followed: it is no file or folder, and no package of /);
  const call = { file: script, line: lineOf(script, "models.fit") };
  const places = json.limits.breaches.map(({ place: { file, line } }) => ({ file, line }));
  assert.deepEqual(places, [call, call]);
  const recording = recordingIn(out);
  assert.deepEqual(recording.loop, call);
  assert.equal(recording.sources.get(library), MODELS);
});

test("memstep.pyz follows a library, and keeps its text and its mark", async () => {
  const { library, script, env } = project("models.fit(model, x, 2, [])\n");
  const out = join(newFolder(), "run.memstep");
  await run(python, [join(distDir, "memstep.pyz"), "--out", out, "--follow", library, script], { env });
  const { sources, lineTotals } = recordingIn(out);
  assert.deepEqual([...sources.keys()], [script, library]);
  assert.equal(lineAt({ lines: [...lineTotals.values()] }, library, "kept.append").library, true);
});

test("steps breaks in a library", async () => {
  const { library, script, env } = project("result = model(x)\n");
  const args = ["--break", `${library}:${lineOf(library, "scaled = ")}`, "--count", "2", script];
  const { json } = await memstep("steps", args, { env });
  const steps = json.steps.filter((step) => step.device === device);
  assert.deepEqual(
    steps.map(({ file, line, deltaBytes }) => [file, line, deltaBytes / MiB]),
    [
      [library, 11, 1],
      [library, 12, 2],
    ],
  );
});

for (const [name, launch] of Object.entries({ follow: () => ["zoo"], include: (file: string) => [dirname(file)] })) {
  test(`with ${name}, Step Into passes over PyTorch to the library's forward, and measures it`, async (t) => {
    const { library, script, env } = project("result = model(x)\nprint('done')\n");
    const d = await debug(t, script, ["result = "], { env, [name]: launch(library) });
    await d.stopped();
    assert.deepEqual((await d.step("stepIn")).stoppedAt, { file: library, line: lineOf(library, "scaled = ") });
    assert.equal((await d.step()).deltaBytes, MiB);
    assert.equal(d.recording.sources.get(library), MODELS);
    const { tensors } = (await d.session.takeInventory()).devices.find((each) => each.device === device)!;
    const files = new Set(tensors.map(({ allocatedAt }) => allocatedAt && basename(allocatedAt.file)));
    assert.equal(files.has("models.py"), name === "include");
    await d.finish();
    assert.deepEqual(d.recording.notices, []);
  });
}

test("without a request a debug session stays out of a library, and with one a memory breakpoint stops in it", async (t) => {
  const { library, script, env } = project("result = model(x)\nprint('done')\n");
  const plain = await debug(t, script, ["result = "], { env });
  await plain.stopped();
  assert.equal((await plain.step("stepIn")).stoppedAt!.file, script);

  const asked = await debug(t, script, [], { env, justMyCode: false, memoryBreakpoints: { lineAdds: "1.5MiB" } });
  const { reason, stoppedAt } = await asked.stopped();
  assert.deepEqual([reason, stoppedAt], ["memory", { file: library, line: lineOf(library, "return x.repeat") }]);
});

test("a scan in a session that follows a library names the user's lines", async (t) => {
  const { script, env } = project("kept = []\nfor _ in range(500):\n    models.fit(model, x, 1, kept)\n");
  const d = await debug(t, script, ["kept = "], { env, follow: ["zoo"] });
  await d.stopped();
  const { loop, findings } = await d.session.scan({}, new AbortController().signal);
  assert.equal(loop?.line, lineOf(script, "for _ in"));
  const [{ bytesPerIteration, allocatedAt }] = findings;
  assert.deepEqual([bytesPerIteration, allocatedAt.map(({ file }) => file)], [2 * MiB, [script]]);
});
