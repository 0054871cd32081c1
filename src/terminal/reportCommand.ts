import { Command } from "commander";
import type { Recording } from "../model/recording";
import { readRecording } from "../session/followRecording";
import { Recorder } from "../session/recorder";
import { checkOutputs, writeOutputs } from "./outputFiles";
import { runText } from "./runText";
import { scanText } from "./scanText";
import { stepRow } from "./stepsText";
import { painter, remark, type Paint } from "./style";

function reportText(recording: Recording, paint: Paint): string {
  if (recording.scan) return scanText(recording.scan, recording, paint);
  if (recording.kind !== "steps") return runText(recording, paint);
  return recording.samples.flatMap((sample) => stepRow(sample, recording, paint) ?? []).join("\n");
}

export function reportCommand(): Command {
  return new Command("report")
    .description("print a recording's result again")
    .argument("<recording>", "a file that --out or memstep.pyz wrote")
    .option("--json <file>", "write the result as JSON, as the command that made the recording does")
    .action((file: string, options: { json?: string }) => {
      checkOutputs(options);
      const recorder = new Recorder();
      readRecording(file, recorder);
      const { recording } = recorder;
      recording.notices.forEach((notice) => remark(notice));
      if (!recording.ended) remark("The recording has no end: its program is still running, or was killed.");
      console.log(reportText(recording, painter(process.stdout)));
      writeOutputs(options, recording);
    });
}
