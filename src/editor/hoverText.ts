import { exactDelta, exactFigures, spanTitle } from "../analysis/lineHints";
import { compareDevices, devicesOf, type LineHistory } from "../analysis/lineHistories";
import { formatCount } from "../analysis/sizes";
import type { Sample } from "../model/recording";
import { markdownText } from "./plainText";

const MAX_EARLIER_EXECUTIONS = 8;

/** The Markdown of a hint's hover. */
export function hoverText({ executions, range }: LineHistory, edited: boolean): string {
  const latest = executions.at(-1);
  const blocks: string[] = [];
  if (edited) blocks.push("This line has been edited since it was measured.");
  if (latest) blocks.push(`**Memstep** · ${markdownText(spanTitle(latest))}`, figuresTable(latest));
  if (executions.length > 1) blocks.push(earlierTable(executions));
  if (range) blocks.push(`**${markdownText(spanTitle(range))}**, not this line alone`, figuresTable(range));
  return blocks.join("\n\n");
}

function figuresTable(sample: Sample): string {
  const devices = sample.devices.toSorted((a, b) => compareDevices(a.device, b.device));
  const columns = devices.map((device) => new Map(exactFigures(device)));
  const labels = new Set(columns.flatMap((figures) => [...figures.keys()]));
  const rows = [...labels].map((label) => [label, ...columns.map((figures) => figures.get(label) ?? "")]);
  return table(["", ...devices.map(({ device }) => device)], rows);
}

function earlierTable(executions: Sample[]): string {
  const devices = devicesOf(executions);
  const deltaOn = (sample: Sample, name: string) => sample.devices.find(({ device }) => device === name)?.deltaBytes;
  const earlier = executions.slice(-1 - MAX_EARLIER_EXECUTIONS, -1).reverse();
  const rows = earlier.map((sample) => [
    `Stop ${formatCount(sample.id)}`,
    ...devices.map((name) => deltaOn(sample, name)).map((bytes) => (bytes === undefined ? "" : exactDelta(bytes))),
  ]);
  const net = devices.map((name) => executions.reduce((sum, sample) => sum + (deltaOn(sample, name) ?? 0), 0));
  rows.push([`Net of all ${formatCount(executions.length)} stepped`, ...net.map(exactDelta)]);
  return table(["Earlier executions", ...devices], rows);
}

function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]) => `| ${cells.map(markdownText).join(" | ")} |`;
  return [line(header), `|:--|${"--:|".repeat(header.length - 1)}`, ...rows.map(line)].join("\n");
}
