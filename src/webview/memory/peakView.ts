import { hierarchy, treemap, type HierarchyRectangularNode } from "d3-hierarchy";
import { ROLE_LABELS } from "../../analysis/inventoryWording";
import { exactLevel, formatBytes, formatCount, percent, sumBytes } from "../../analysis/sizes";
import { bytesByRole, type Peak } from "../../model/inventory";
import { placeLabel, type Place } from "../../model/place";
import type { Recording } from "../../model/recording";
import type { MemoryIntents, MemoryState } from "../host";
import { caveats, Quoter } from "../parts/cardParts";
import { Choice } from "../parts/choice";
import { changeDetector, colored, element, fill, size, swatch, table } from "../parts/dom";
import { roleBar, roleColor } from "./stackedBar";

const MAX_ROWS = 100;
const LEAST_TILE_PIXELS = 2;
const LABELLED_TILE = { width: 56, height: 34 };

type Share = Peak["shares"][number];
type Tile = Share | { children: Tile[] };

/** What was alive at an iteration's high point: a treemap, and a table of the same for the keyboard. */
export class PeakView {
  readonly node: HTMLElement;
  private readonly summary = element("div");
  private readonly map = element("div", { class: "treemap", role: "img" });
  private readonly list = element("div");
  private readonly grouping: Choice<MemoryState["peakBy"]>;
  private readonly changed = changeDetector();
  private hasRoles = true;
  private groups: Share[][] = [];
  private quoter: Quoter | undefined;

  constructor(private readonly intents: MemoryIntents) {
    const labels = { role: "By Role", line: "By Line" };
    this.grouping = new Choice("Group the peak", labels, (peakBy) => intents.changeMemory({ peakBy }));
    this.node = element("div", { class: "peak sheet" }, this.summary, this.grouping.node, this.map, this.list);
    new ResizeObserver(() => this.drawMap()).observe(this.map);
  }

  render(peak: Peak, recording: Recording, peakBy: MemoryState["peakBy"]): void {
    if (!this.changed(peak, peakBy, recording.sources.size)) return;
    const { device, peakBytes, place, withinLines, shares } = peak;
    const quoter = (this.quoter = new Quoter(recording, (at) => this.intents.open(at)));
    const title = `The peak on ${device}: ${exactLevel(peakBytes)}`;
    this.hasRoles = !recording.fromSnapshot;
    this.grouping.render(peakBy, this.hasRoles ? undefined : []);
    this.map.setAttribute("aria-label", `${title}, as a treemap. The table below has the same figures.`);
    fill(
      this.summary,
      element("h2", {}, title),
      place && element("div", { class: "quote" }, element("span", { class: "remark" }, "during"), quoter.quote(place)),
      caveats(withinLines ? [] : ["Memory was seen only between lines, so a higher point inside one is missed."]),
      this.hasRoles && roleBar(bytesByRole(shares)),
    );
    this.groups = grouped(shares, peakBy);
    this.drawMap();

    const largest = new Set(shares.slice(0, MAX_ROWS));
    const rows = this.groups
      .flat()
      .filter((share) => largest.has(share))
      .map(({ role, allocatedAt, bytes, count }) => [
        allocatedAt ? quoter.quote(allocatedAt) : element("span", { class: "remark" }, lineLabel(null)),
        this.hasRoles && [swatch(roleColor(role)), ROLE_LABELS[role]],
        formatCount(count),
        size(bytes),
        percent(bytes, peakBytes),
      ]);
    const rest = shares.slice(MAX_ROWS);
    const more =
      rest.length > 0 && `And ${formatCount(rest.length)} smaller ones, of ${formatBytes(sumBytes(rest))} in all.`;
    const headings = ["Allocated at", this.hasRoles ? "Role" : "", "Blocks#", "Size#", "Share#"];
    fill(this.list, table(headings, rows, "stacks"), element("p", { class: "remark" }, more));
  }

  private drawMap(): void {
    const whole: Tile = { children: this.groups.map((children) => ({ children })) };
    const root = hierarchy<Tile>(whole).sum((tile) => ("bytes" in tile ? tile.bytes : 0));
    const layout = treemap<Tile>()
      .size([this.map.clientWidth, this.map.clientHeight])
      .paddingInner(({ depth }) => (depth === 0 ? 4 : 1))
      .round(true);
    const leaves = layout(root).leaves();
    fill(this.map, ...leaves.flatMap((leaf) => this.tile(leaf) ?? []));
  }

  private tile({ data, x0, x1, y0, y1 }: HierarchyRectangularNode<Tile>): HTMLElement | null {
    const [width, height] = [x1 - x0, y1 - y0];
    if (!("bytes" in data) || !(Math.min(width, height) >= LEAST_TILE_PIXELS)) return null;
    const { role, allocatedAt, bytes } = data;
    const lines = [lineLabel(allocatedAt), formatBytes(bytes), ...(this.hasRoles ? [ROLE_LABELS[role]] : [])];
    const text = allocatedAt && this.quoter?.textAt(allocatedAt);
    const title = [lines.join(" · "), text].filter(Boolean).join("\n");
    const tile = colored(
      element("div", { class: allocatedAt ? "tile linked" : "tile", title }),
      this.hasRoles ? roleColor(role) : "--series-1",
    );
    if (width >= LABELLED_TILE.width && height >= LABELLED_TILE.height) {
      const fitting = height >= 1.6 * LABELLED_TILE.height ? lines : lines.slice(0, 2);
      fill(tile, ...fitting.map((line) => element("div", {}, element("bdi", {}, line))));
    }
    Object.assign(tile.style, { left: `${x0}px`, top: `${y0}px`, width: `${width}px`, height: `${height}px` });
    if (allocatedAt) tile.addEventListener("click", () => this.intents.open(allocatedAt));
    return tile;
  }
}

function lineLabel(place: Place | null): string {
  return place ? placeLabel(place) : "Unknown line";
}

/** The largest group first. */
function grouped(shares: Share[], by: MemoryState["peakBy"]): Share[][] {
  const groups = new Map<string, Share[]>();
  for (const share of shares) {
    const key = by === "role" ? share.role : JSON.stringify(share.allocatedAt);
    const group = groups.get(key);
    if (group) group.push(share);
    else groups.set(key, [share]);
  }
  return [...groups.values()].sort((a, b) => sumBytes(b) - sumBytes(a));
}
