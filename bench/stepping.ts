// A step with Memstep, sample included, beside the same bundled debugpy with no proxy and no probe.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { encodeMessage, messageDecoder } from "../src/debug/wire";
import { DebugClient } from "../src/session/debugging/debugClient";
import { DebugSession } from "../src/session/debugging/debugSession";
import { Recorder } from "../src/session/recorder";
import { distDir, median, type Table, type Target } from "./measure";

const STEPS = 150;
const script = join(__dirname, "tiny_steps.py");

export interface Debugger {
  client: DebugClient;
  output(): string;
  close(): unknown;
}

export function withMemstep(): Debugger & { session: DebugSession } {
  let output = "";
  const client = new DebugClient((message) => session.handleMessage(message), { onOutput: (text) => (output += text) });
  const session: DebugSession = new DebugSession({
    distDir,
    recorder: new Recorder(),
    send: (message) => client.fromAdapter(message),
  });
  return { client, session, output: () => output, close: () => session.dispose() };
}

export function plainDebugpy({ python }: Target): Debugger {
  let output = "";
  const adapter = spawn(python, [join(distDir, "debugpy/debugpy/adapter")]);
  const client = new DebugClient((message) => adapter.stdin.write(encodeMessage(message)), {
    onOutput: (text) => (output += text),
  });
  adapter.stdout.on(
    "data",
    messageDecoder((message) => client.fromAdapter(message)),
  );
  const close = () => client.request("disconnect", { terminateDebuggee: true }).finally(() => adapter.stdin.end());
  return { client, output: () => output, close };
}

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
    const [plain, ours] = [await medianStepMs(plainDebugpy(target), target), await medianStepMs(withMemstep(), target)];
    table.ratio(`Median step on ${target.label}`, ours, plain, "ms", process.platform === "linux" ? 0.25 : undefined);
  }
}
