// A debug client on Memstep's adapter, or on the same bundled debugpy with no proxy and no probe.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { encodeMessage, messageDecoder } from "../../src/debug/wire";
import { DebugClient } from "../../src/session/debugging/debugClient";
import { DebugSession } from "../../src/session/debugging/debugSession";
import { Recorder } from "../../src/session/recorder";
import { distDir } from "./programs";

export interface Debugger {
  client: DebugClient;
  /** All that was printed, or only what went to one stream. */
  output(stream?: "stdout" | "stderr"): string;
  close(): Promise<unknown>;
}

function printing(write: ConstructorParameters<typeof DebugClient>[0]): Omit<Debugger, "close"> {
  const printed: { text: string; category?: string }[] = [];
  return {
    client: new DebugClient(write, { onOutput: (text, category) => printed.push({ text, category }) }),
    output: (stream) => printed.map(({ text, category }) => (!stream || stream === category ? text : "")).join(""),
  };
}

export function withMemstep(): Debugger & { session: DebugSession; recorder: Recorder } {
  const recorder = new Recorder();
  const { client, output } = printing((message) => session.handleMessage(message));
  const session: DebugSession = new DebugSession({ distDir, recorder, send: (message) => client.fromAdapter(message) });
  return { client, output, session, recorder, close: () => session.dispose() };
}

export function plainDebugpy(python: string): Debugger {
  const adapter = spawn(python, [join(distDir, "debugpy/debugpy/adapter")]);
  const { client, output } = printing((message) => adapter.stdin.write(encodeMessage(message)));
  adapter.stdout.on(
    "data",
    messageDecoder((message) => client.fromAdapter(message)),
  );
  const close = () => client.request("disconnect", { terminateDebuggee: true }).finally(() => adapter.stdin.end());
  // The bundle leaves out the code that attaches by process id, and pydevd misses it.
  const complaint = /^[\d.]+s - Expected.*pydevd_attach_to_process.*\n/gm;
  return { client, output: (stream) => output(stream).replace(complaint, ""), close };
}
