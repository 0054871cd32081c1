import { leadingRows, moduleRows } from "../analysis/moduleTree";
import * as wording from "../analysis/moduleWording";
import { formatBytes, percent } from "../analysis/sizes";
import { inert } from "../formats/terminalText";
import { compareDevices, deviceLabel } from "../model/device";
import type { ModuleMemory } from "../model/modules";
import type { Recording } from "../model/recording";
import { columns, fit } from "./columns";
import type { Paint } from "./style";

const ROWS_SHOWN = 12;
const NAME_COLUMNS = 40;
const TYPE_COLUMNS = 28;

function tableRows(memory: ModuleMemory, paint: Paint): string[] {
  const rows = leadingRows(moduleRows(memory), ROWS_SHOWN).map(([row, depth]) => [
    fit("  ".repeat(depth) + inert(row.label), NAME_COLUMNS),
    paint("dim", fit(inert(wording.typeText(row)), TYPE_COLUMNS)),
    ...wording.moduleCells(row, memory),
    row.count > 1 ? "each" : "",
  ]);
  if (!rows.length) return [];
  const outside = wording.outsideCells(memory);
  const header = ["", "", ...wording.MODULE_COLUMNS.map((title) => paint("dim", title.toLowerCase())), ""];
  return columns([header, ...rows, ...(outside ? [[wording.OUTSIDE_MODULES, "", ...outside]] : [])], 2);
}

function block(memory: ModuleMemory, recording: Recording, paint: Paint): string[] {
  const roles = wording
    .peakRoles(memory.atPeak)
    .map(({ label, bytes }) => [label, percent(bytes, memory.peakBytes), formatBytes(bytes)]);
  const caveats = wording.moduleCaveats(memory, recording).map((sentence) => paint("dim", inert(sentence)));
  const rows = [...columns(roles, 1), ...tableRows(memory, paint), ...caveats];
  return [paint("bold", inert(wording.moduleHeadline(memory))), ...rows.map((row) => `  ${row}`)];
}

/** Ranks mostly repeat one another, so only the fullest is shown. */
export function moduleBlocks(recording: Recording, paint: Paint): string[][] {
  const all = recording.moduleMemory;
  const fullest = all.toSorted((a, b) => b.peakBytes - a.peakBytes || (a.rank ?? 0) - (b.rank ?? 0))[0];
  return all
    .filter(({ rank }) => rank === fullest?.rank)
    .sort((a, b) => compareDevices(deviceLabel(a), deviceLabel(b)))
    .map((memory) => block(memory, recording, paint));
}
