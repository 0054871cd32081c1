// How long the inventory takes, from the question to the parsed answer.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { median, root, scratch, type Table, type Target } from "./measure";
import { withMemstep } from "../test/support/adapters";

async function inventorySeconds({ python, env }: Target, program: string, stopAt: string): Promise<number[]> {
  const { client, session, close } = withMemstep();
  const line = readFileSync(program, "utf8").split(stopAt)[0]!.split("\n").length;
  await client.launch({ program, args: ["gpt"], python, env }, () => client.setBreakpoints(program, [{ line }]));
  await client.nextStop();
  const seconds = [];
  for (let count = 0; count < 3; count++) {
    const started = performance.now();
    await session.takeInventory();
    seconds.push((performance.now() - started) / 1000);
  }
  await close();
  return seconds;
}

export async function inventory(table: Table, [cpu, cuda]: Target[]): Promise<void> {
  const gpt = await inventorySeconds(cuda!, join(root, "test/programs/inventory/models.py"), "loss.backward()");
  table.amount(`The inventory of GPT-2 on ${cuda!.label}, slowest of 3`, Math.max(...gpt) * 1000, "ms", 1000);
  const many = join(scratch, "many.py");
  writeFileSync(many, "import torch\nkept = [torch.ones(4) for _ in range(100_000)]\nprint(len(kept))\n");
  table.row("The inventory of 100,000 tensors", `${median(await inventorySeconds(cpu!, many, "print")).toFixed(1)} s`);
}
