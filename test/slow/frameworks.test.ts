import assert from "node:assert/strict";
import { basename } from "node:path";
import { test } from "node:test";
import { testScans } from "../support/liveScans";
import { lineOf, memstep, program, writeScript } from "../support/programs";
import { CASE_FOLDERS } from "../support/scanCases";

testScans(CASE_FOLDERS.frameworks);

/** The lines of a run that lie in a file of this name, by their text. */
function linesIn(json, name: string) {
  const lines = json.lines.filter(({ file }) => basename(file) === name);
  assert.ok(lines.length && lines.every(({ library }) => library), `the lines of ${name}`);
  return (text: string) => lines.find(({ file, line }) => line === lineOf(file, text));
}

test("a run of the Hugging Face Trainer has the lines of the model, and none of the Trainer or PyTorch", async () => {
  const { json, stderr } = await memstep("run", [program("frameworks/trainer_stock.py")]);
  const [batch, tokens, vocabulary] = [4, 8, 64];
  const logits = linesIn(json, "modeling_gpt2.py")("logits = self.lm_head(");
  assert.equal(logits.netBytes / logits.hits, batch * tokens * vocabulary * 4);
  assert.match(stderr, /modeling_gpt2\.py:\d+ +logits = self\.lm_head\(.* \+8\.0 KiB/);
  assert.deepEqual(
    json.lines.filter(({ file }) => /site-packages.(torch\b|transformers.trainer)/.test(file)),
    [],
  );
  assert.deepEqual(json.notices, []);
});

test("PEFT's adapters are modules with their own parameters", async () => {
  const { json, stdout } = await memstep("run", [program("modules/lora.py")]);
  const counted = Object.entries(JSON.parse(stdout.match(/^\{.*$/m)![0])).filter(([, bytes]) => bytes);
  const measured = new Map(json.modules.map(({ name, parameterBytes }) => [name, parameterBytes]));
  assert.deepEqual(
    counted.map(([name]) => [name, measured.get(name)]),
    counted,
  );
  const adapter = json.modules.find(({ name }) => name.endsWith("h.1.attn.c_attn.lora_B.default"));
  assert.equal(adapter.savedBytes, 2 * 32 * 4 * 4);
});

test("a run of Lightning has the lines of an installed model", async () => {
  const script = writeScript(`import lightning, torch
from lightning.pytorch.demos.boring_classes import BoringModel
quiet = dict(logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
rows = torch.utils.data.DataLoader(torch.ones(320, 32), batch_size=32)
lightning.Trainer(max_epochs=1, devices=1, limit_val_batches=0, **quiet).fit(BoringModel(), rows)
`);
  const { json } = await memstep("run", [script]);
  const output = linesIn(json, "boring_classes.py")("return self.layer(x)");
  assert.deepEqual([output.hits, output.netBytes], [10, 10 * 32 * 2 * 4]);
});
