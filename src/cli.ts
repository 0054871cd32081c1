#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { version } from "../package.json";
import { UserError } from "./model/launch";
import { reportCommand } from "./terminal/reportCommand";
import { runCommand } from "./terminal/runCommand";
import { scanCommand } from "./terminal/scanCommand";
import { stepsCommand } from "./terminal/stepsCommand";
import { remark } from "./terminal/style";

const COULD_NOT_RUN = 2;

// A reader that has left, as `head` does, must not keep the program from being ended.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

const memstep = new Command("memstep")
  .description("Shows what each line of a training script does to GPU memory.")
  .version(version)
  .enablePositionalOptions()
  .exitOverride();
for (const command of [stepsCommand(__dirname), scanCommand(__dirname), runCommand(__dirname), reportCommand()])
  memstep.addCommand(command.exitOverride());

memstep.parseAsync().catch((error: Error) => {
  if (error instanceof UserError) remark(error.message);
  else if (!(error instanceof CommanderError)) console.error(error);
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : COULD_NOT_RUN;
});
