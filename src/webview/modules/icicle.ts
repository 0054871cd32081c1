import { outsideModules, type ModuleRow } from "../../analysis/moduleTree";
import { atPeakText, OUTSIDE_MODULES, peakRoles, typeText } from "../../analysis/moduleWording";
import { formatBytes, sumBytes } from "../../analysis/sizes";
import { sumShares, type ModuleMemory, type PeakShares } from "../../model/modules";
import { placeLabel, type Place } from "../../model/place";
import { roleColor, stackedBar } from "../memory/stackedBar";
import { colored, element } from "../parts/dom";

export const MEASURE_LABELS = { peak: "At the Peak", saved: "Saved for Backward", parameters: "Parameters" };
export type Measure = keyof typeof MEASURE_LABELS;

const MAX_LEVELS = 8;
const LEAST_SHARE = 0.002;

interface Piece {
  label: string;
  figure: string;
  about: string;
  place: Place | null;
  shares: PeakShares;
  bytes: number;
  children: Piece[];
}

function pieceOf(row: ModuleRow, measure: Measure): Piece {
  const { label, name, place, count, each, atPeak } = row;
  const one = (measure === "saved" ? each.savedBytes : each.parameterBytes) ?? 0;
  const shares = { peak: atPeak, saved: { savedForBackward: count * one }, parameters: { parameters: count * one } }[
    measure
  ];
  return {
    label,
    figure: measure === "peak" ? atPeakText(row) : formatBytes(one) + (count > 1 ? " each" : ""),
    about: [name, typeText(row)].filter(Boolean).join(" · "),
    place,
    shares,
    bytes: sumShares(shares),
    children: row.children.map((child) => pieceOf(child, measure)),
  };
}

function outsidePieces(memory: ModuleMemory, measure: Measure): Piece[] {
  const { atPeak, savedBytes } = outsideModules(memory);
  const shares = { peak: atPeak, saved: { savedForBackward: savedBytes }, parameters: {} }[measure];
  return peakRoles(shares).map(({ role, label, bytes }) => ({
    label: measure === "peak" ? label : OUTSIDE_MODULES,
    figure: formatBytes(bytes),
    about: OUTSIDE_MODULES,
    place: null,
    shares: { [role]: bytes },
    bytes,
    children: [],
  }));
}

/** Each module is as wide as its bytes, over its children. The table beside it serves the keyboard. */
export function icicle(
  memory: ModuleMemory,
  rows: ModuleRow[],
  measure: Measure,
  open: (at: Place) => void,
): HTMLElement {
  const top = [...rows.map((row) => pieceOf(row, measure)), ...outsidePieces(memory, measure)];
  const least = LEAST_SHARE * sumBytes(top);

  const tile = ({ label, figure, about, place, shares }: Piece) => {
    const roles = peakRoles(shares).map((each) => ({ ...each, color: roleColor(each.role) }));
    const parts = roles.map((each) => `${each.label}: ${formatBytes(each.bytes)}`);
    const title = [about, ...parts, place && placeLabel(place)].filter(Boolean).join("\n");
    const texts = [element("b", {}, label), element("span", {}, figure)];
    const node = element("div", { class: place ? "ice linked" : "ice", title }, ...texts, stackedBar(roles));
    if (place) node.addEventListener("click", () => open(place));
    return colored(node, roles[0]?.color ?? roleColor("other"));
  };
  const level = (pieces: Piece[], ofBytes: number, depth: number): HTMLElement[] =>
    pieces
      .filter(({ bytes }) => bytes > least && depth < MAX_LEVELS)
      .sort((a, b) => Number(a.about === OUTSIDE_MODULES) - Number(b.about === OUTSIDE_MODULES) || b.bytes - a.bytes)
      .map((piece) => {
        const below = element("div", { class: "level" }, ...level(piece.children, piece.bytes, depth + 1));
        const column = element("div", {}, tile(piece), below);
        column.style.width = `${(100 * piece.bytes) / ofBytes}%`;
        return column;
      });

  const description = `${MEASURE_LABELS[measure]} by module, as an icicle. The table below has the same figures.`;
  return element(
    "div",
    { class: "icicle level", role: "img", "aria-label": description },
    ...level(top, sumBytes(top), 0),
  );
}
