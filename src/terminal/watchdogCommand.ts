import { Command, InvalidArgumentError } from "commander";
import type { ProgramEnd } from "../model/launch";
import { endOrphanedProgram, WATCHDOG_COMMAND } from "../session/launch/watchdog";
import { wholeNumber } from "./arguments";

/** Not for people: the watchdog runs it when Memstep has been killed. */
export function watchdogCommand(): Command {
  return new Command(WATCHDOG_COMMAND)
    .argument("<folder>", "the probe's folder", probeFolder)
    .argument("<pid>", "the program's first process", wholeNumber(2))
    .argument("<group>", "its process group", wholeNumber(0))
    .argument("<end>", "kill or exit")
    .action((folder: string, pid: number, group: number, end: ProgramEnd) =>
      endOrphanedProgram(folder, pid, group, end),
    );
}

/** Its name marks the processes to end, so a short one would match those of other runs. */
function probeFolder(path: string): string {
  if (!/\/memstep-\w{6}$/.test(path)) throw new InvalidArgumentError("It is no folder of the probe's.");
  return path;
}
