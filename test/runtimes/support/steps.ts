import assert from "node:assert/strict";
import { join } from "node:path";
import type { AdapterLaunch } from "../../../src/model/launch";
import type { Recording } from "../../../src/model/recording";
import { decodeEntry, encodeRecording } from "../../../src/model/recordingFile";
import { Recorder } from "../../../src/session/recorder";
import { runSteps, type StepRunOptions } from "../../../src/session/stepRun";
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

/** What the steps over the line with `text` added to a device. An adapter may stop on one line several times. */
export function deltaOf({ samples }: Pick<Recording, "samples">, file: string, text: string, device: string): number {
  const line = lineOf(file, text);
  const deltas = samples
    .filter(({ span }) => span.kind === "line" && span.place.line === line)
    .flatMap(({ devices }) => devices.filter((each) => each.device === device).map((each) => each.deltaBytes));
  assert.ok(deltas.length, `no step over ${text} has a figure for ${device}`);
  return deltas.reduce((sum, delta) => sum + delta);
}
