// A later PyTorch may drop any private name. Misspelling one in a copy of the probe has the same effect.
import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { device, distDir, lineOf, memstep, newFolder, onCuda, writeScript } from "../support/programs";

const script = writeScript(`import torch
model = torch.nn.Linear(128, 128).to("${device}")
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
kept = []
for step in range(30):
    output = model(torch.ones(2, 128, device="${device}"))
    output.sum().backward()
    optimizer.step()
    kept.append(output.detach())
print("finished")
`);

function distWithout(name: string): string {
  const dist = newFolder();
  for (const part of ["cli.js", "probe"]) cpSync(join(distDir, part), join(dist, part), { recursive: true });
  const files = readdirSync(dist, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".py"));
  const changed = files.filter((file) => {
    const text = readFileSync(join(dist, file), "utf8");
    const without = text.replace(new RegExp(`(?<=[."])${name}\\b`, "g"), `${name}_gone`);
    writeFileSync(join(dist, file), without);
    return without !== text;
  });
  assert.notDeepEqual(changed, [], `the probe does not use ${name}`);
  return dist;
}

/** The name; what a notice then says, if anything is lost; and how much of the leak is still found. */
type Case = [name: string, notice: RegExp | null, found: "holder" | "rate" | "nothing"];

const ON_CPU: Case[] = [
  ["FLAGS_caffe2_report_cpu_memory_usage", /CPU tensor memory cannot be counted/, "nothing"],
  ["TensorBase", null, "holder"],
  ["_make_grads", /loop may be mistaken/, "holder"],
  ["register_optimizer_step_post_hook", /loop may be mistaken/, "holder"],
  ["common_constant_types", /torch\.compile may/, "holder"],
  ["DisableTorchFunction", /Holders are unknown/, "rate"],
  ["_FunctionBase", /autograd/, "holder"],
  ["SavedTensor", /autograd/, "holder"],
];
const ON_CUDA: Case[] = [
  ["_cuda_memoryStats", null, "holder"],
  ["_initialized", null, "holder"],
  ["allocated_bytes", /cuda:0 cannot be read/, "nothing"],
  ["reserved_bytes", /cuda:0 cannot be read/, "nothing"],
  ["_record_memory_history", /keeps no history/, "holder"],
  ["_snapshot", /keeps no history/, "holder"],
  ["_lazy_call", /only when it ends the program/, "holder"],
  ["_cuda_attach_out_of_memory_observer", /only when it ends the program/, "holder"],
];

describe("a PyTorch without a private name", { concurrency: 2 }, () => {
  for (const [name, notice, found] of onCuda ? ON_CUDA : ON_CPU) {
    test(`without ${name}, a scan ${notice ? "says so, and " : ""}finds ${found === "nothing" ? "" : "the "}${found}`, async () => {
      const { json, stdout } = await memstep("scan", [script], { distDir: distWithout(name) });
      assert.match(stdout, /^finished$/m);
      if (notice) assert.match(json.notices.join("\n"), notice);
      else assert.deepEqual(json.notices, []);
      const leak = [1024, lineOf(script, "output = "), found === "holder" ? "kept[*]" : null];
      assert.deepEqual(
        json.findings.map((each) => [each.bytesPerIteration, each.allocatedAt[0]?.line, each.holder]),
        found === "nothing" ? [] : [leak],
      );
      assert.equal(json.verdict, found === "nothing" ? "inconclusive" : "leak");
    });
  }
});
