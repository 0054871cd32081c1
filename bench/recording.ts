// What recording costs: in time on small_gpt.py, and in memory over a very long run.
import { statSync } from "node:fs";
import { join } from "node:path";
import { entriesOf } from "../src/model/recording";
import { readRecording } from "../src/session/files/followRecording";
import { Recorder } from "../src/session/recorder";
import { distDir, scratch, timed, type Table, type Target } from "./measure";
import { panelRedrawMs } from "./panel";
import { plainDebugpy, withMemstep, type Debugger } from "../test/support/adapters";

const probe = join(distDir, "memstep.pyz");
const PRINT_PEAK = 'data:text/javascript,process.on("exit",()=>console.log("KiB:",process.resourceUsage().maxRSS))';
const figure = (output: string, name: string) => Number(new RegExp(`${name}: (\\S+)`).exec(output)![1]);

async function loopSecondsUnder({ client, output, close }: Debugger, { python, env }: Target): Promise<number> {
  await client.launch({ program: join(__dirname, "small_gpt.py"), args: ["300"], python, env }, async () => {});
  await client.nextStop();
  await close();
  return figure(output(), "loop seconds");
}

export async function overhead(table: Table, targets: Target[]): Promise<void> {
  for (const target of targets) {
    const onCuda = target.label !== "the CPU";
    const { stdout } = await timed(target, [
      target.python,
      join(__dirname, "overhead.py"),
      "--probe",
      probe,
      "--steps",
      onCuda ? "1000" : "400",
    ]);
    for (const { name, seconds, plain, sameLoss } of stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))) {
      const what = `${name}, on ${target.label}`;
      if (!seconds) table.row(what, "did not run", "", !name.startsWith("Memstep"));
      else
        table.ratio(what, seconds, plain, "s", onCuda ? { Memstep: 1.1, "Memstep, every line": 1.5 }[name] : undefined);
      if (name === "Memstep")
        table.row(`Final loss, on ${target.label}`, sameLoss ? "the same" : "differs", "the same", sameLoss);
    }
    const [plain, ours] = [
      await loopSecondsUnder(plainDebugpy(target.python), target),
      await loopSecondsUnder(withMemstep(), target),
    ];
    table.ratio(`A debug session against plain debugpy, on ${target.label}`, ours, plain, "s");
  }
}

export async function longRuns(table: Table, [cpu]: Target[]): Promise<void> {
  for (const iterations of [100_000, 1_000_000]) {
    const program = [join(__dirname, "tiny_steps.py"), String(iterations)];
    const out = join(scratch, "long.memstep");
    const megabytes = async (...command: string[]) =>
      figure((await timed(cpu!, [cpu!.python, ...command])).stdout, "KiB") * 1.024e-3;
    const what = `${iterations.toLocaleString("en-US")} iterations`;
    table.amount(
      `${what}: the probe's memory`,
      (await megabytes(probe, "--out", out, ...program)) - (await megabytes(...program)),
      "MB",
      50,
    );
    table.row(`${what}: the recording's size`, `${(statSync(out).size / 1e6).toFixed(1)} MB`);
    const { stdout } = await timed(cpu!, [
      process.execPath,
      "--import",
      PRINT_PEAK,
      join(distDir, "cli.js"),
      "report",
      out,
    ]);
    table.amount(`${what}: a whole Node process that holds it`, figure(stdout, "KiB") * 1.024e-3, "MB", 200);
    const recorder = new Recorder();
    readRecording(out, recorder);
    table.amount(`${what}: the panel's redraw`, await panelRedrawMs(entriesOf(recorder.recording)), "ms", 100);
  }
}
