import assert from "node:assert/strict";
import { test } from "node:test";
import { sumShares } from "../../src/model/modules";
import { memstep, onCuda, program } from "../support/programs";

const skip = !onCuda && "the CPU's allocator has no counters to compare with";
const ROUNDING = 512;

test("GPT-2's modules under the Trainer sum to the allocator's figures", { skip }, async () => {
  const { json, stdout, stderr } = await memstep("run", [program("modules/gpt2_trainer.py")]);
  const allocator = JSON.parse(stdout.match(/^\{"model".*$/m)?.[0] ?? assert.fail(stderr));
  const [step] = json.stepPeaks;
  const [model] = json.modules;
  assert.deepEqual([step.peakBytes, sumShares(step.atPeak)], [allocator.peak, allocator.peak]);
  assert.deepEqual([model.type, model.parameterBytes], ["GPT2LMHeadModel", allocator.model]);
  // The forward pass also leaves the loss, and a few scalars take a whole block each.
  assert.ok(Math.abs(allocator.forward - step.savedBytes) <= 4 * ROUNDING, `${allocator.forward} ${step.savedBytes}`);
  assert.match(stderr, /h\.0–3 +4 × GPT2Block/);
});
