import assert from "node:assert/strict";
import { test } from "node:test";
import { memstep, program, python, run } from "../support/programs";

test("torch.compile makes the same graphs and the same loss under run and scan, and its leak is found", async () => {
  const script = program("compiled.py");
  const printed = (result) => /^compiled .*/m.exec(result.stdout)?.[0] ?? assert.fail(result.stderr);
  const plain = printed(await run(python, [script]));
  const [recorded, scanned] = [await memstep("run", [script]), await memstep("scan", [script])];
  assert.deepEqual([printed(recorded), printed(scanned)], [plain, plain]);
  assert.deepEqual([recorded.json.notices, scanned.json.notices], [[], []]);
  assert.deepEqual(
    scanned.json.findings.map((finding) => [finding.holder, finding.bytesPerIteration]),
    [["kept[*]", 512]],
  );
});
