import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { encodeMessage, messageDecoder } from "../../../src/debug/wire";
import type { AdapterLaunch } from "../../../src/model/launch";
import type { Recording } from "../../../src/model/recording";
import { decodeEntry, encodeRecording } from "../../../src/model/recordingFile";
import type { Sampler } from "../../../src/samplers/sampler";
import { DebugClient } from "../../../src/session/debugging/debugClient";
import { ObservedSession } from "../../../src/session/debugging/observedSession";
import { runSteps, type StepRunOptions } from "../../../src/session/debugging/stepRun";
import { atMost, signalGroup } from "../../../src/session/launch/processes";
import { Recorder } from "../../../src/session/recorder";
import { distDir, lineOf, newFolder, root, survivors } from "../../support/programs";

export const standIns = join(root, "test/runtimes/standins");
export const example = (name: string) => join(root, "examples", name);
export const support = (name: string) => join(root, "test/runtimes/support", name);

export const aroundStepper = (...command: string[]) => [process.execPath, support("adapter.mjs"), ...command];

/** Steps a program under an adapter, and fails if a process is left or the recording would not open again. */
export async function steps(
  adapter: AdapterLaunch,
  program: string,
  breakAt: string,
  count: number,
  {
    env = {},
    source = program,
    ...options
  }: Partial<StepRunOptions> & { env?: Record<string, string>; source?: string } = {},
) {
  const recorder = new Recorder();
  const marker = newFolder();
  const outcome = await runSteps({
    distDir,
    launch: { program, adapter, env: { ...env, TEST_MARKER: marker } },
    breakAt: { file: source, line: lineOf(source, breakAt) },
    count,
    recorder,
    signal: AbortSignal.timeout(240_000),
    ...options,
  });
  assert.deepEqual(await survivors(marker), []);
  const { recording } = recorder;
  for (const line of encodeRecording(recording).trimEnd().split("\n"))
    assert.deepEqual(decodeEntry(line), JSON.parse(line));
  assert.deepEqual(
    recording.notices.filter((each) => each.includes("could not be read") && !env.STANDIN_GPU_FAILURE),
    [],
  );
  return { outcome, ...recording };
}

/** Debugs as an editor would, straight against the adapter, while an `ObservedSession` sees what a tracker sees. */
export function observe(t: TestContext, [command = "", ...args]: string[], sampler: Sampler) {
  const adapter = spawn(command, args, { detached: true, stdio: ["pipe", "pipe", "ignore"] });
  const recorder = new Recorder();
  const client = new DebugClient((message) => {
    session.toAdapter(message);
    adapter.stdin.write(encodeMessage(message));
  });
  const request = (name: string, body: object) => client.request(name, body);
  const session: ObservedSession = new ObservedSession({ program: command, sampler, recorder, request });
  const decode = messageDecoder((message) => {
    session.fromAdapter(message);
    client.fromAdapter(message);
  });
  adapter.stdout.on("data", decode);
  t.after(async () => {
    await atMost(
      5000,
      request("disconnect", { terminateDebuggee: true }).catch(() => null),
    );
    signalGroup(adapter.pid!, "SIGKILL");
  });
  const { recording } = recorder;
  /** Waits until the stop at `line` has its sample. */
  async function sampled(line: number) {
    while (recording.samples.at(-1)?.stoppedAt?.line !== line) await sleep(5, null, { signal: t.signal });
  }
  return { client, session, recording, sampled };
}

/** What the steps over the line with `text` added to a device. An adapter may stop on one line several times. */
export function deltaOf({ samples }: Pick<Recording, "samples">, file: string, text: string, device: string): number {
  const line = lineOf(file, text);
  const deltas = samples
    .filter(({ span }) => span.kind === "line" && span.place.line === line)
    .flatMap(({ devices }) => devices.filter((each) => each.device === device).map((each) => each.deltaBytes));
  assert.ok(deltas.length, `no step over ${text} has a figure for ${device}`);
  return deltas.reduce((sum, delta) => sum + delta);
}
