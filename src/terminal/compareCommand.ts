import { Command } from "commander";
import { compareRecordings, type Comparison, type FindingChange } from "../analysis/comparing/comparison";
import { comparisonJson } from "../analysis/contract";
import { changedLines, comparisonRows, findingSummary, lineChangeCells } from "../analysis/reportWording";
import { htmlReport } from "../formats/html";
import { markdownComparison } from "../formats/markdown";
import { inert } from "../formats/terminalText";
import { deviceLabel } from "../model/device";
import { fileName, placeLabel } from "../model/place";
import { readPageAssets } from "../session/files/pageAssets";
import { deltaColour } from "./stepsText";
import { columns, fit } from "./columns";
import { openFiles, SOURCE_OPTION } from "./inputFiles";
import { addOutputOptions, checkOutputs, jsonText, textStream, writeFiles, type Outputs } from "./outputFiles";
import { painter, remark, type Paint } from "./style";

const HELP = `
Example:
  memstep run --out before.memstep train.py
  memstep run --out after.memstep train.py --amp
  memstep compare --html change.html before.memstep after.memstep`;
const STATUSES = { fixed: ["green", "Fixed"], new: ["red", "New"], remains: ["yellow", "Remains"] } as const;

function findingRow(change: FindingChange, paint: Paint): string {
  const finding = change.status === "fixed" ? change.before : change.after;
  const [colour, label] = STATUSES[change.status];
  return `${paint(colour, `${label}:`)} ${inert(findingSummary(finding) + (finding.holder ? `, held by ${finding.holder}` : ""))}`;
}

function comparisonText(comparison: Comparison, paint: Paint): string {
  const titles = ["before", "after", "change"].map((title) => paint("dim", title));
  const lines = changedLines(comparison).flatMap((line) => {
    const [before, after, change] = lineChangeCells(line);
    const device = comparison.devices.length > 1 ? inert(deviceLabel(line)) : "";
    const painted = paint(deltaColour(line.changeBytes), change);
    const was = line.textBefore === null ? [] : [[paint("dim", "  was"), paint("dim", fit(inert(line.textBefore)))]];
    return [[paint("dim", inert(placeLabel(line))), fit(inert(line.text)), device, before, after, painted], ...was];
  });
  const blocks = [
    columns([["", ...titles], ...comparisonRows(comparison).map((row) => row.map(inert))], 1),
    comparison.findings.map((change) => findingRow(change, paint)),
    lines.length ? columns([["", "", "", ...titles], ...lines], 3) : ["No line changed."],
    comparison.caveats.map((caveat) => paint("dim", caveat)),
  ];
  return blocks.flatMap((rows) => rows.join("\n") || []).join("\n\n");
}

export function compareCommand(distDir: string): Command {
  const command = new Command("compare")
    .description("set two runs side by side: peak, growth, the lines that changed, and findings fixed or new")
    .argument("<before>", "the earlier recording or snapshot")
    .argument("<after>", "the later one")
    .option(...SOURCE_OPTION);
  addOutputOptions(command, ["json", "html", "markdown"]);
  return command
    .addHelpText("after", HELP)
    .action((earlier: string, later: string, options: Outputs & { source?: string }) => {
      checkOutputs(options, [earlier, later]);
      const open = (file: string) => {
        const recording = openFiles([file], options.source);
        for (const notice of recording.notices) remark(`${file}: ${notice}`);
        return recording;
      };
      const [before, after] = [open(earlier), open(later)];
      const comparison = compareRecordings(before, after);
      const name = fileName(earlier) === fileName(later) ? (path: string) => path : fileName;
      const names = { before: name(earlier), after: name(later) };
      const stream = textStream(options);
      stream.write(`${comparisonText(comparison, painter(stream))}\n`);
      writeFiles(options, {
        json: () => jsonText(comparisonJson(comparison)),
        html: () => htmlReport(after, readPageAssets(distDir), before, names),
        markdown: () => markdownComparison(before, after, names),
      });
    });
}
