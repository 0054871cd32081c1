import { exactFigures, spanTitle, totalFigures } from "../../analysis/lineHints";
import { devicesOf, type LineHistory } from "../../analysis/lineHistories";
import { exactDelta, formatCount } from "../../analysis/sizes";
import { prose } from "../../formats/markdownSyntax";
import { compareDevices, deviceLabel } from "../../model/device";
import { placeLabel } from "../../model/place";
import type { Sample } from "../../model/recording";
import { markdownTable } from "../plainText";
import type { AllocationsText } from "../tensors/inventoryText";

const MAX_EARLIER_EXECUTIONS = 8;

type Column = [device: string, figures: [label: string, value: string][]];

/** The Markdown of a hint's hover. */
export function hoverText(history: LineHistory, edited: boolean, allocations?: AllocationsText): string {
  const { place, executions, range, totals, totalsLead } = history;
  const latest = executions.at(-1);
  const blocks: string[] = [];
  if (edited) blocks.push("This line has been edited since it was measured.");
  if (latest || totals.length > 0) blocks.push(`**Memstep** · ${prose(placeLabel(place))}`);
  // Early, since a hover shows only some ten lines before it must be scrolled.
  blocks.push(...(allocations?.summaries ?? []));
  const ofSteps = latest ? [figuresTable(latest, totals.length > 0 ? "Latest step" : "")] : [];
  if (executions.length > 1) ofSteps.push(earlierTable(executions));
  const columns = totals.map((total): Column => [deviceLabel(total), totalFigures(total)]);
  const ofTotals = totals.length > 0 ? [columnsTable(latest ? "Whole run" : "", columns)] : [];
  blocks.push(...(totalsLead ? [...ofTotals, ...ofSteps] : [...ofSteps, ...ofTotals]));
  if (range) blocks.push(`**${prose(spanTitle(range))}**, not this line alone`, figuresTable(range));
  blocks.push(...(allocations?.tables ?? []));
  return blocks.join("\n\n");
}

function figuresTable(sample: Sample, title = ""): string {
  const devices = sample.devices.toSorted((a, b) => compareDevices(a.device, b.device));
  return columnsTable(
    title,
    devices.map((device) => [device.device, exactFigures(device)]),
  );
}

function columnsTable(title: string, columns: Column[]): string {
  const values = columns.map(([, figures]) => new Map(figures));
  const labels = new Set(values.flatMap((figures) => [...figures.keys()]));
  const rows = [...labels].map((label) => [label, ...values.map((figures) => figures.get(label) ?? "")]);
  return markdownTable([title, ...columns.map(([device]) => device)], rows);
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
  return markdownTable(["Earlier executions", ...devices], rows);
}
