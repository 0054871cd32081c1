import { Command } from "commander";
import { inert } from "../formats/terminalText";
import { checkSetup, setupText } from "../session/checkSetup";
import { PYTHON_OPTION } from "./arguments";
import { addOutputOptions, checkOutputs, jsonText, textStream, writeFiles, type Outputs } from "./outputFiles";
import { painter, remarkIfSlow } from "./style";

const HELP = `
Exits with 0 when Memstep can measure, and 1 when something is missing.

Example:
  memstep doctor --python .venv/bin/python`;
const COLOURS = { ok: "green", note: "yellow", missing: "red" } as const;

export function doctorCommand(distDir: string): Command {
  const command = new Command("doctor")
    .description("name the interpreter, debugger, framework and devices, and say what is missing")
    .option(...PYTHON_OPTION);
  addOutputOptions(command, ["json"]);
  return command.addHelpText("after", HELP).action(async (options: Outputs & { python?: string }) => {
    checkOutputs(options);
    const done = remarkIfSlow("Importing PyTorch, and measuring a tensor with it…");
    const checks = await checkSetup({ distDir, launch: { python: options.python } }).finally(done);
    const stream = textStream(options);
    const paint = painter(stream);
    const shown = checks.map((check) => ({ ...check, found: inert(check.found) }));
    stream.write(`${setupText(shown, (status, text) => paint(COLOURS[status], text))}\n`);
    writeFiles(options, { json: () => jsonText({ checks }) });
    process.exitCode = checks.some(({ status }) => status === "missing") ? 1 : 0;
  });
}
