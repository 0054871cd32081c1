import { Recorder } from "../session/recorder";
import { recordRun } from "../session/recordRun";
import { ProgramCommand, type ProgramOptions } from "./arguments";
import { checkOutputs, writeOutputs } from "./outputFiles";
import { runText } from "./runText";
import { painter, remark } from "./style";

// A terminal sends these to a whole process group; a scheduler sends the others to one process.
const GROUP_SIGNALS: NodeJS.Signals[] = ["SIGINT", "SIGQUIT", "SIGHUP", "SIGWINCH"];
const PROCESS_SIGNALS: NodeJS.Signals[] = ["SIGTERM", "SIGUSR1", "SIGUSR2"];

export function runCommand(distDir: string): ProgramCommand {
  const command = new ProgramCommand("run");
  return command
    .description("run the program to its end at full speed, and record every line")
    .option("--every-line", "measure every execution of every line, and not a sample")
    .addHelpText(
      "after",
      "\nExits with the program's code.\n\nExample:\n  memstep run --out night.memstep train.py --epochs 90",
    )
    .action(async (options: ProgramOptions & { everyLine?: boolean }) => {
      const launch = { ...command.launch(true), everyLine: options.everyLine };
      checkOutputs(options);
      const recorder = new Recorder();
      recorder.onEntry((entry) => entry.type === "notice" && remark(entry.message));
      const program = await recordRun({ distDir, launch, recorder, output: "inherit" });
      for (const name of [...GROUP_SIGNALS, ...PROCESS_SIGNALS]) {
        // On Windows the program shares the console, and gets Ctrl+C itself.
        process.on(name, () => process.platform !== "win32" && program.signal(name, GROUP_SIGNALS.includes(name)));
      }
      process.exitCode = (await program.exited).code;
      // Standard output is the program's alone, so that it can be piped as without Memstep.
      console.error(`\n${runText(recorder.recording, painter(process.stderr))}`);
      writeOutputs(options, recorder.recording);
    });
}
