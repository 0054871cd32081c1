// What recording costs in memory over a very long run.
import { statSync } from "node:fs";
import { join } from "node:path";
import { entriesOf } from "../src/model/recording";
import { readRecording } from "../src/session/files/followRecording";
import { Recorder } from "../src/session/recorder";
import { distDir, figure, probe, scratch, timed, type Table, type Target } from "./measure";
import { panelRedrawMs } from "./panel";

const PRINT_PEAK = 'data:text/javascript,process.on("exit",()=>console.log("KiB:",process.resourceUsage().maxRSS))';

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
