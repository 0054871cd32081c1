import { Command } from "commander";
import { openFiles, SOURCE_OPTION } from "./inputFiles";
import { addLimitOptions, holdToLimits, readLimits, type LimitOptions } from "./limitOptions";
import { addOutputOptions, checkOutputs, textStream, writeOutputs, type Outputs } from "./outputFiles";
import { reportText } from "./reportText";
import { painter, remark } from "./style";

const HELP = `
Examples:
  memstep report --html night.html night.memstep
  memstep report --markdown - night.memstep
  memstep report night.rank*.memstep
  memstep report --source . snapshot.pickle`;

export function reportCommand(distDir: string): Command {
  const command = new Command("report")
    .description("print a recording or a PyTorch snapshot, or write it in another format")
    .argument("<recording...>", "a recording or a snapshot; several open as the ranks of one job")
    .option(...SOURCE_OPTION);
  addOutputOptions(command);
  addLimitOptions(command);
  return command
    .addHelpText("after", HELP)
    .action((files: string[], options: Outputs & LimitOptions & { source?: string }) => {
      checkOutputs(options, [...files, ...(options.baseline ?? [])]);
      const limits = readLimits(options);
      const recording = openFiles(files, options.source);
      recording.notices.forEach((notice) => remark(notice));
      if (!recording.ended)
        remark("The recording has no end: its program is still running, was killed, or the file is cut off.");
      if (recording.fromSnapshot && options.source === undefined && !recording.sources.size) {
        remark("A snapshot holds no source. To see the lines' text, add --source with the program's folder.");
      }
      const stream = textStream(options);
      stream.write(`${reportText(recording, painter(stream))}\n`);
      const result = limits && holdToLimits(recording, limits);
      writeOutputs(options, recording, distDir, result);
      if (result?.breaches.length) process.exitCode = 1;
    });
}
