// A step with Memstep, sample included, beside the same bundled debugpy with no proxy and no probe.
import { join } from "node:path";
import { plainDebugpy, withMemstep, type Debugger } from "../test/support/adapters";
import { median, type Table, type Target } from "./measure";

const STEPS = 150;
const script = join(__dirname, "tiny_steps.py");

/** From `next` until the editor has the new stack, which is when it can show the step. */
async function medianStepMs({ client, close }: Debugger, { python, env }: Target): Promise<number> {
  await client.launch({ program: script, args: ["100000"], python, env }, () =>
    client.setBreakpoints(script, [{ line: 12 }]),
  );
  const { threadId } = (await client.nextStop())!;
  await client.setBreakpoints(script, []);
  const times = [];
  for (let step = 0; step < STEPS; step++) {
    const started = performance.now();
    client.ask("next", { threadId }, () => {});
    await client.nextStop();
    await client.request("stackTrace", { threadId });
    times.push(performance.now() - started);
  }
  await close();
  return median(times);
}

export async function stepping(table: Table, targets: Target[]): Promise<void> {
  for (const target of targets) {
    const [plain, ours] = [
      await medianStepMs(plainDebugpy(target.python), target),
      await medianStepMs(withMemstep(), target),
    ];
    table.ratio(`Median step on ${target.label}`, ours, plain, "ms", process.platform === "linux" ? 0.25 : undefined);
  }
}
