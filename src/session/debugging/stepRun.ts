import type { DebugProtocol } from "@vscode/debugprotocol";
import { spawn } from "node:child_process";
import type { Launch } from "../../model/launch";
import { placeLabel, type Place } from "../../model/place";
import { UserError } from "../../model/userError";
import type { CustomRuntime } from "../../samplers/custom";
import { ended } from "../launch/processes";
import type { Recorder } from "../recorder";
import { checkPlace } from "../sources";
import { AdapterSession } from "./adapterSession";
import { DebugClient } from "./debugClient";
import { DebugSession } from "./debugSession";

/** Time for the adapter to say why the launcher ended. */
const LAST_WORD_MS = 2000;

export interface StepRunOptions {
  distDir: string;
  launch: Launch;
  breakAt: Place;
  count: number;
  /** With `continue`, each step runs on to the breakpoint's next hit. */
  resume?: "next" | "continue";
  /** For `launch.adapter`. */
  runtimes?: CustomRuntime[];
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
function runInThisTerminal(
  { args, cwd, env }: DebugProtocol.RunInTerminalRequestArguments,
  onEnd: () => void,
): number | undefined {
  const [command = "", ...rest] = args;
  const launcher = spawn(command, rest, {
    cwd,
    env: { ...process.env, ...env } as NodeJS.ProcessEnv,
    stdio: "inherit",
  });
  void ended(launcher).then(onEnd);
  launcher.unref();
  return launcher.pid;
}

/** Most other adapters keep the program's streams, and send on what it writes. */
function passOutput(text: string, category?: string): void {
  if (category === "stdout") process.stdout.write(text);
  else if (category === "stderr" || category === "important") process.stderr.write(text);
}

async function setBreakpoint(client: DebugClient, { breakAt, recorder, launch }: StepRunOptions): Promise<void> {
  const [breakpoint] = await client.setBreakpoints(breakAt.file, [{ line: breakAt.line }]);
  // Other adapters verify a breakpoint only once the program is loaded.
  if (launch.adapter && !breakpoint?.verified) return;
  if (!breakpoint?.verified) {
    const reason = breakpoint?.message?.split("\n")[0] ?? "The debugger refused it.";
    throw new UserError(`No breakpoint can be set at ${placeLabel(breakAt)}. ${reason}`);
  }
  if ((breakpoint.line ?? breakAt.line) !== breakAt.line) {
    const message = `${placeLabel(breakAt)} has no code, so the breakpoint is at line ${breakpoint.line}.`;
    recorder.add({ type: "notice", message });
  }
}

async function drive(client: DebugClient, options: StepRunOptions): Promise<StepOutcome> {
  const { launch, breakAt, count, resume = "next" } = options;
  // The program is ended in mid-run, which would lose what it had buffered.
  const env = { PYTHONUNBUFFERED: "1", ...launch.env };
  // A breakpoint in a library asks for that file.
  const follow = [...(launch.follow ?? []), breakAt.file];
  const args = { ...launch, env, follow, console: "integratedTerminal" };
  await client.launch(args, async ({ exceptionBreakpointFilters = [] }) => {
    await setBreakpoint(client, options);
    const filters = exceptionBreakpointFilters.flatMap((each) => (each.default ? each.filter : []));
    if (filters.length) await client.request("setExceptionBreakpoints", { filters });
  });
  for (let steps = 0; ; steps++) {
    const stop = await client.nextStop();
    const { exitCode } = client;
    if (!stop) return steps ? { kind: "ended", steps, exitCode } : { kind: "notReached", exitCode };
    const { threadId } = stop;
    if (stop.reason === "exception" || stop.reason === "signal") {
      const place = options.recorder.recording.samples.at(-1)?.stoppedAt ?? null;
      return {
        kind: "raised",
        steps,
        place,
        exception: [stop.text, stop.description].filter(Boolean).join(": ") || `a ${stop.reason}`,
      };
    }
    if (steps === count) return { kind: "stepped" };
    // Left in place, it would cut short a step over a call that comes back to its line.
    if (steps === 0 && resume === "next") await client.setBreakpoints(breakAt.file, []);
    client.ask(resume, { threadId }, () => undefined);
  }
}

/** Runs to a breakpoint, steps over `count` times, and ends the program. The samples go to the recorder. */
export async function runSteps(options: StepRunOptions): Promise<StepOutcome> {
  const { distDir, launch, runtimes, recorder, signal } = options;
  checkPlace(options.breakAt, "The breakpoint");
  // The adapter would wait a minute for a launcher that died early.
  const onLauncherEnded = () =>
    client.isInitialized || client.close("The debugger's launcher ended before the program had started.");
  const client: DebugClient = new DebugClient((message) => session.handleMessage(message), {
    runInTerminal: (args) => runInThisTerminal(args, () => setTimeout(onLauncherEnded, LAST_WORD_MS).unref()),
    onOutput: launch.adapter && passOutput,
  });
  const send = (message: DebugProtocol.ProtocolMessage) => client.fromAdapter(message);
  const session: DebugSession | AdapterSession = launch.adapter
    ? new AdapterSession({ launch, runtimes, recorder, send })
    : new DebugSession({ distDir, recorder, send });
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
