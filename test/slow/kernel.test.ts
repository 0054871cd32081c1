import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { lateInspector } from "../../src/session/probeInspector";
import { Recorder } from "../../src/session/recorder";
import { distDir, MiB, python, root } from "../support/programs";

test("a live kernel lists its tensors, and names Out[n], _ and the last traceback as holders", async (t) => {
  const kernel = spawn(python, [join(root, "test/support/kernel.py")], { stdio: ["pipe", "pipe", "ignore"] });
  t.after(() => void kernel.stdin.end());
  const answers = createInterface(kernel.stdout)[Symbol.asyncIterator]();
  async function execute(code: string, store_history = true) {
    kernel.stdin.write(`${JSON.stringify({ code, store_history })}\n`);
    return JSON.parse((await answers.next()).value);
  }
  async function evaluate(expression: string) {
    const { output, error } = await execute(`print(${expression})`, false);
    return error ? assert.fail(error) : output;
  }
  const inspector = lateInspector(distDir, evaluate, new Recorder());
  assert.deepEqual((await inspector.takeInventory()).devices, []);
  await execute("import torch\nweights = torch.ones(2**18)");
  await execute("torch.ones(2**20)");
  await execute("def fail():\n    batch = torch.ones(2**19)\n    raise ValueError\nfail()");

  const { tensors, allocatedBytes } = (await inspector.takeInventory()).devices[0]!;
  assert.deepEqual([tensors.map((each) => each.bytes / MiB), allocatedBytes], [[4, 2, 1], 7 * MiB]);
  assert.deepEqual([tensors[0]!.name, tensors[2]!.name], ["Out[2]", "weights"]);
  assert.match(tensors[1]!.name!, /last_traceback.*batch/);
  assert.ok((await inspector.holdersOf(tensors[0]!.id)).includes("_"));
  assert.deepEqual(await execute("del weights"), { output: "", error: null });
});
