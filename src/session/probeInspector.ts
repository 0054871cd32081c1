import { inflateSync } from "node:zlib";
import type { DeviceInventory, Inspector, Inventory } from "../model/inventory";
import { UserError } from "../model/userError";
import { lateQuestionExpression, lateStartExpression, type Question } from "../samplers/python";
import type { Recorder } from "./recorder";
import { Sources } from "./sources";

function parseAnswer(text: string): unknown {
  const answer = JSON.parse(text) as { deflated?: string } | null;
  return answer?.deflated ? JSON.parse(inflateSync(Buffer.from(answer.deflated, "base64")).toString()) : answer;
}

/** Puts questions to the probe of a stopped program: src/probe/memstep_probe/modes/inspect/inspector.py. */
export class ProbeInspector implements Inspector {
  constructor(
    private readonly ask: (question: Question) => Promise<string>,
    private readonly recorder: Recorder,
    private readonly sources = new Sources(recorder),
  ) {}

  async takeInventory(): Promise<Inventory> {
    const sampleId = this.recorder.recording.samples.at(-1)?.id ?? null;
    const devices = parseAnswer(await this.ask({ inventory: null })) as DeviceInventory[];
    for (const { file } of devices.flatMap((device) => device.allocatedByLine)) this.sources.record(file);
    const inventory = { sampleId, devices };
    this.recorder.add({ type: "inventory", inventory });
    return inventory;
  }

  async holdersOf(id: number): Promise<string[]> {
    const holders = parseAnswer(await this.ask({ holders: id })) as string[] | null;
    if (!holders) throw new UserError("That tensor has been freed. Refresh the list.");
    return holders;
  }

  async mark(): Promise<void> {
    await this.ask({ mark: null });
  }
}

/** For a process that Memstep did not start. `evaluate` gives the string that a Python expression yields there. */
export function lateInspector(
  distDir: string,
  evaluate: (expression: string) => Promise<string>,
  recorder: Recorder,
): Inspector {
  // Loaded with each question, since a kernel may have restarted.
  const ask = (question: Question) =>
    evaluate(`(${lateStartExpression(distDir)}, ${lateQuestionExpression(question)})[1]`);
  return new ProbeInspector(ask, recorder);
}
