import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { withMemstep } from "./adapters";
import { device, lineOf, python } from "./programs";

type Breakpoint = string | { at: string; condition?: string; logMessage?: string };

/** Launches a script as an editor would. Breakpoints are named by the text of their lines. */
export async function debug(t: TestContext, script: string, breakpoints: Breakpoint[], launch = {}) {
  const { client, session, recorder, output, close } = withMemstep();
  let threadId = 0;
  t.after(close);
  await client.launch({ program: script, python, ...launch }, async () => {
    const specified = breakpoints.map((each) => (typeof each === "string" ? { at: each } : each));
    await client.setBreakpoints(
      script,
      specified.map(({ at, ...rest }) => ({ line: lineOf(script, at), ...rest })),
    );
    await client.request("setExceptionBreakpoints", { filters: ["uncaught"] });
  });

  const { recording } = recorder;
  const frame = async () => (await client.request("stackTrace", { threadId })).stackFrames[0];
  const children = async (variablesReference: number) =>
    (await client.request("variables", { variablesReference })).variables;
  async function stopped() {
    const stop = await client.nextStop();
    assert.ok(stop, `the program ended: ${output()}`);
    threadId = stop.threadId!;
    const sample = recording.samples.at(-1)!;
    return { ...sample, ...sample.devices.find((each) => each.device === device)! };
  }
  return {
    client,
    session,
    recording,
    stopped,
    frame,
    children,
    output,
    threadId: () => threadId,
    async step(command = "next") {
      await client.request(command, { threadId });
      return stopped();
    },
    async locals() {
      const { scopes } = await client.request("scopes", { frameId: (await frame()).id });
      return children(scopes[0].variablesReference);
    },
    async evaluate(expression: string, context = "repl") {
      return (await client.request("evaluate", { expression, context, frameId: (await frame()).id })).result;
    },
    /** Continues through every stop, and returns all that the program printed. */
    async finish(command = "continue") {
      do client.ask(command, { threadId }, () => {});
      while (await client.nextStop());
      return output();
    },
  };
}
