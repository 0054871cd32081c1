// Debugs a program as a person in an editor would, stopping at each line that ends in `# break`.
import type { DebugProtocol } from "@vscode/debugprotocol";
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { DebugClient } from "../../../src/session/debugging/debugClient";
import type { Debugger } from "../adapters";
import { python } from "../programs";
import type { Case } from "./cases";
import { environmentOf, type Outcome } from "./commands";

const AFTER_A_BREAKPOINT = ["next", "stepOut"];
const TIME_LIMIT_MS = 180_000;

function markedLines(file: string): number[] {
  const lines = readFileSync(file, "utf8").split("\n");
  return lines.flatMap((text, index) => (text.endsWith("# break") ? [index + 1] : []));
}

/** Opens every scope of every frame, and hovers over and unfolds each local. */
async function lookAround(client: DebugClient, frames: { id: number }[]): Promise<void> {
  for (const { id: frameId } of frames) {
    for (const scope of (await client.request("scopes", { frameId })).scopes) {
      const { variables } = await client.request<DebugProtocol.VariablesResponse>("variables", {
        variablesReference: scope.variablesReference,
      });
      if (scope.name !== "Locals") continue;
      // Groups such as "special variables" have no type, and reading a module's attributes runs its lazy imports.
      for (const { name, variablesReference } of variables.filter(({ type }) => type && type !== "module")) {
        await client.request("evaluate", { expression: name, context: "hover", frameId });
        if (variablesReference) await client.request("variables", { variablesReference });
      }
    }
  }
}

/** Returns the places of the stops, as FILE:LINE. */
async function stepToTheEnd(client: DebugClient): Promise<string[]> {
  const places = [];
  let steps: string[] = [];
  for (let stop; (stop = await client.nextStop());) {
    const { threadId, reason } = stop;
    const { stackFrames } = await client.request("stackTrace", { threadId });
    places.push(`${stackFrames[0]?.source.path}:${stackFrames[0]?.line}`);
    await lookAround(client, stackFrames);
    if (reason === "breakpoint") steps = [...AFTER_A_BREAKPOINT];
    client.ask(steps.shift() ?? "continue", { threadId }, () => {});
  }
  return places;
}

async function debugToTheEnd({ client, output }: Debugger, each: Case, cwd: string): Promise<Outcome> {
  const files = readdirSync(cwd).flatMap((name) => (name.endsWith(".py") ? [join(cwd, name)] : []));
  const marked = files.map((file) => ({ file, lines: markedLines(file) }));
  const target = each.module ? { module: each.module } : { program: join(cwd, each.script) };
  const launch = { ...target, args: each.args, cwd, python, env: environmentOf(each), subProcess: false };
  await client.launch(launch, async () => {
    for (const { file, lines } of marked) {
      const breakpoints = lines.map((line) => ({ line }));
      if (lines.length) await client.setBreakpoints(file, breakpoints);
    }
    await client.request("setExceptionBreakpoints", { filters: ["uncaught"] });
  });
  const stops = await stepToTheEnd(client);
  const missed = marked.flatMap(({ file, lines }) => lines.map((line) => `${file}:${line}`));
  assert.deepEqual(
    missed.filter((place) => !stops.includes(place)),
    [],
    `a breakpoint was never hit:\n${output()}`,
  );
  return { stdout: output("stdout"), stderr: output("stderr"), code: client.exitCode };
}

export async function underDebugger(session: Debugger, each: Case, cwd: string): Promise<Outcome> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`it did not end:\n${session.output()}`)), TIME_LIMIT_MS);
  });
  try {
    return await Promise.race([debugToTheEnd(session, each, cwd), late]);
  } finally {
    clearTimeout(timer);
    await session.close();
  }
}
