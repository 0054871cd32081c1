import type { DebugProtocol } from "@vscode/debugprotocol";
import { spawn } from "node:child_process";
import { UserError, type Launch } from "../model/launch";
import { placeLabel, type Place } from "../model/place";
import { DebugClient } from "./debugClient";
import { DebugSession } from "./debugSession";
import { checkPlace } from "./sources";
import type { Recorder } from "./recorder";

export interface StepRunOptions {
  distDir: string;
  launch: Launch;
  breakAt: Place;
  count: number;
  recorder: Recorder;
  signal: AbortSignal;
}

export type StepOutcome =
  | { kind: "stepped" }
  | { kind: "cancelled" }
  | { kind: "notReached"; exitCode: number | undefined }
  | { kind: "ended"; steps: number; exitCode: number | undefined }
  | { kind: "raised"; steps: number; place: Place | null; exception: string };

/** The program shares this process's standard streams, so its input and output pass through untouched. */
function runInThisTerminal({ args, cwd, env }: DebugProtocol.RunInTerminalRequestArguments): number | undefined {
  const [command = "", ...rest] = args;
  const launcher = spawn(command, rest, {
    cwd,
    env: { ...process.env, ...env } as NodeJS.ProcessEnv,
    stdio: "inherit",
  });
  launcher.on("error", () => undefined).unref();
  return launcher.pid;
}

async function setBreakpoint(client: DebugClient, { breakAt, recorder }: StepRunOptions): Promise<void> {
  const [breakpoint] = await client.setBreakpoints(breakAt.file, [{ line: breakAt.line }]);
  if (!breakpoint?.verified) {
    const reason = breakpoint?.message?.split("\n")[0] ?? "The debugger refused it.";
    throw new UserError(`No breakpoint can be set at ${placeLabel(breakAt)}. ${reason}`);
  }
  if (breakpoint.line !== breakAt.line) {
    const message = `${placeLabel(breakAt)} has no code, so the breakpoint is at line ${breakpoint.line}.`;
    recorder.add({ type: "notice", message });
  }
}

async function drive(client: DebugClient, options: StepRunOptions): Promise<StepOutcome> {
  const { launch, breakAt, count } = options;
  // The program is ended in mid-run, which would lose what it had buffered.
  const args = { ...launch, env: { PYTHONUNBUFFERED: "1", ...launch.env }, console: "integratedTerminal" };
  await client.launch(args, async () => {
    await setBreakpoint(client, options);
    await client.request("setExceptionBreakpoints", { filters: ["uncaught"] });
  });
  for (let steps = 0; ; steps++) {
    const stop = await client.nextStop();
    const { exitCode } = client;
    if (!stop) return steps ? { kind: "ended", steps, exitCode } : { kind: "notReached", exitCode };
    const { threadId } = stop;
    if (stop.reason === "exception") {
      const place = options.recorder.recording.samples.at(-1)?.stoppedAt ?? null;
      return { kind: "raised", steps, place, exception: `${stop.text}: ${stop.description}` };
    }
    if (steps === count) return { kind: "stepped" };
    // Left in place, it would cut short a step over a call that comes back to its line.
    if (steps === 0) await client.setBreakpoints(breakAt.file, []);
    client.ask("next", { threadId }, () => undefined);
  }
}

/** Runs to a breakpoint, steps over `count` times, and ends the program. The samples go to the recorder. */
export async function runSteps(options: StepRunOptions): Promise<StepOutcome> {
  const { distDir, recorder, signal } = options;
  checkPlace(options.breakAt, "The breakpoint");
  const client = new DebugClient((message) => session.handleMessage(message), { runInTerminal: runInThisTerminal });
  const session: DebugSession = new DebugSession({ distDir, recorder, send: (message) => client.fromAdapter(message) });
  const cancelled = new Promise<StepOutcome>((resolve) =>
    signal.addEventListener("abort", () => resolve({ kind: "cancelled" })),
  );
  try {
    return await Promise.race([drive(client, options), cancelled]);
  } catch (error) {
    throw new UserError((error as Error).message);
  } finally {
    await session.dispose();
  }
}
