import { counted, formatBytes, formatCount } from "../../analysis/sizes";
import { pinningWarning, shapeLabel, tensorLabel, type SortKey } from "../../analysis/tensorTree";
import { ROLES } from "../../model/inventory";
import { placeLabel, type Place } from "../../model/place";
import type { MemoryIntents, MemoryState } from "../host";
import { button, colored, element, fill, swatch, type Child } from "../parts/dom";
import { roleColor } from "./stackedBar";
import { rowKey, type Row } from "./tensorRows";

const COLUMNS: Record<SortKey, string> = { name: "Name", shape: "Shape", dtype: "Type", line: "Line", bytes: "Size" };
const SPARE_ROWS = 8;
const SIGNS = { alive: "", born: "+", freed: "\u2212" };

/** A tree of tensors in columns. Only the rows in view exist, so its length costs nothing. */
export class TensorGrid {
  readonly node = element("div", { class: "tensor-grid", role: "treegrid", tabindex: "0" });
  private readonly headings = new Map<SortKey, HTMLElement>();
  private readonly head = element("div", { class: "tensor-row head", role: "row", "aria-rowindex": "1" });
  private readonly body = element("div", { class: "tensor-rows", role: "rowgroup" });
  private readonly drawn = new Map<Row, HTMLElement>();
  private rows: Row[] = [];
  private wholeBytes = 1;
  private selectedIndex = -1;
  private state: MemoryState | undefined;

  constructor(
    private readonly intents: MemoryIntents,
    private readonly textAt: (place: Place) => string,
    private readonly onActivate: (row: Row) => void,
  ) {
    for (const [key, label] of Object.entries(COLUMNS) as [SortKey, string][]) {
      const sort = button(label, () => this.sortBy(key), { title: `Sort by ${label.toLowerCase()}` });
      this.headings.set(key, element("div", { class: key, role: "columnheader" }, sort));
    }
    fill(this.head, ...this.headings.values());
    fill(this.node, this.head, this.body);
    this.node.setAttribute("aria-label", "Tensors. Arrows move, open and close. Enter asks who holds a tensor.");
    this.node.addEventListener("scroll", () => this.drawRows());
    this.node.addEventListener("keydown", (event) => event.target === this.node && this.onKey(event));
    new ResizeObserver(() => this.drawRows()).observe(this.node);
  }

  get selected(): Row | undefined {
    return this.rows[this.selectedIndex];
  }

  render(rows: Row[], wholeBytes: number, state: MemoryState): void {
    const last = this.state;
    const isReordered = (["sortBy", "reversed", "filter", "groupBy", "section"] as const).some(
      (key) => state[key] !== last?.[key],
    );
    if (rows !== this.rows || state.selected !== last?.selected) {
      this.selectedIndex = state.selected === null ? -1 : rows.findIndex((row) => rowKey(row) === state.selected);
    }
    this.rows = rows;
    this.wholeBytes = wholeBytes || 1;
    this.state = state;
    for (const [key, heading] of this.headings) {
      const descends = (key === "bytes" || key === "shape") !== state.reversed;
      heading.setAttribute("aria-sort", key !== state.sortBy ? "none" : descends ? "descending" : "ascending");
    }
    this.node.setAttribute("aria-rowcount", String(rows.length + 1));
    this.body.style.setProperty("--rows", String(rows.length));
    if (isReordered) this.node.scrollTop = 0;
    this.drawRows();
  }

  /** After a change of the selection, and of what lies around the grid. */
  scrollToSelection(): void {
    if (this.selectedIndex < 0) return;
    const top = this.selectedIndex * this.rowHeight;
    const least = top + this.rowHeight + this.head.offsetHeight - this.node.clientHeight;
    this.node.scrollTop = Math.min(top, Math.max(least, this.node.scrollTop));
    this.drawRows();
  }

  /** The style sheet gives each row two lines in a narrow panel. */
  private get rowHeight(): number {
    return parseFloat(getComputedStyle(this.body).getPropertyValue("--row-height")) || 22;
  }

  private drawRows(): void {
    const { rowHeight } = this;
    const first = Math.max(0, Math.floor(this.node.scrollTop / rowHeight) - SPARE_ROWS);
    const inView = this.rows.slice(first, first + Math.ceil(this.node.clientHeight / rowHeight) + 2 * SPARE_ROWS);
    for (const row of this.drawn.keys()) if (!inView.includes(row)) this.drawn.delete(row);
    const nodes = inView.map((row, offset) => {
      const node = this.drawn.get(row) ?? this.rowElement(row, first + offset);
      this.drawn.set(row, node);
      node.setAttribute("aria-selected", String(first + offset === this.selectedIndex));
      return node;
    });
    // Putting a row back between a press and a release would lose the click.
    const current = this.body.children;
    if (nodes.length !== current.length || nodes.some((node, i) => node !== current[i])) fill(this.body, ...nodes);
    const active = this.selected && this.drawn.get(this.selected);
    if (active) this.node.setAttribute("aria-activedescendant", active.id);
    else this.node.removeAttribute("aria-activedescendant");
  }

  private rowElement(row: Row, index: number): HTMLElement {
    const { bytes } = "tensor" in row ? row.tensor : row.group;
    const role = "tensor" in row ? row.tensor.role : ROLES.find((each) => row.group.key === `role ${each}`);
    const cell = (column: SortKey, title: string, ...content: Child[]) =>
      element("div", { class: column, role: "gridcell", title }, ...content);
    const text = (label: string, className = "") => element("span", { class: `text ${className}` }, label);
    const cells = [];
    if ("tensor" in row) {
      const { tensor } = row;
      const [name, shape, warning] = [tensorLabel(tensor), shapeLabel(tensor), pinningWarning(tensor)];
      const badge = warning && element("span", { class: "badge warning", title: warning }, "small view");
      cells.push(
        cell("name", name, swatch(roleColor(tensor.role)), text(name, tensor.name ? "path" : "remark"), badge),
        cell("shape", shape, shape),
        cell("dtype", tensor.dtype ?? "", tensor.dtype),
        cell("line", "", this.link(tensor.allocatedAt)),
      );
    } else {
      const { count, place } = row.group;
      const statement = place && this.textAt(place);
      const label = statement || row.group.label;
      cells.push(
        cell(
          "name",
          label,
          element("span", { class: "twisty" }),
          role && swatch(roleColor(role)),
          text(label, statement ? "path" : ""),
        ),
        cell("shape", "", counted(count, "tensor")),
        cell("dtype", ""),
        cell("line", "", this.link(place)),
      );
    }
    cells.push(cell("bytes", `${formatCount(bytes)} B`, SIGNS[row.life] + formatBytes(bytes)));
    const attributes = { role: "row", "aria-rowindex": String(index + 2), "aria-level": String(row.depth + 1) };
    const node = element("div", { class: "tensor-row", id: `tensor-row-${index}`, ...attributes }, ...cells);
    if ("group" in row) node.setAttribute("aria-expanded", String(row.open));
    node.style.setProperty("--index", String(index));
    node.style.setProperty("--depth", String(row.depth));
    node.style.setProperty("--share", `${(100 * bytes) / this.wholeBytes}%`);
    node.addEventListener("click", ({ target }) => {
      this.select(index);
      if (!(target instanceof HTMLButtonElement)) this.toggle(row);
    });
    node.addEventListener("dblclick", () => "tensor" in row && this.onActivate(row));
    return colored(node, role ? roleColor(role) : "--muted");
  }

  /** Out of the tab order: the keyboard has the same link in the selected row's details. */
  private link(place: Place | null): Child {
    const attributes = { class: "link", tabindex: "-1", title: place?.file ?? "" };
    return place && button(placeLabel(place), () => this.intents.open(place), attributes);
  }

  private sortBy(sortBy: SortKey): void {
    this.intents.changeMemory({ sortBy, reversed: sortBy === this.state?.sortBy && !this.state.reversed });
  }

  private select(index: number): void {
    const row = this.rows[(this.selectedIndex = Math.max(0, Math.min(index, this.rows.length - 1)))];
    if (row) this.intents.changeMemory({ selected: rowKey(row) });
  }

  private toggle(row: Row | undefined): void {
    if (row && "group" in row)
      this.intents.changeMemory({ opened: { ...this.state?.opened, [rowKey(row)]: !row.open } });
  }

  private onKey(event: KeyboardEvent): void {
    const { selected: row, selectedIndex: index } = this;
    const isOpen = row && "group" in row ? row.open : undefined;
    const page = Math.max(1, Math.floor(this.node.clientHeight / this.rowHeight) - 2);
    const parent = () => this.rows.findLastIndex(({ depth }, at) => at < index && depth < (row?.depth ?? 0));
    const actions: Record<string, () => unknown> = {
      ArrowDown: () => this.select(index + 1),
      ArrowUp: () => this.select(index - 1),
      PageDown: () => this.select(index + page),
      PageUp: () => this.select(index - page),
      Home: () => this.select(0),
      End: () => this.select(this.rows.length),
      ArrowRight: () => (isOpen ? this.select(index + 1) : this.toggle(row)),
      ArrowLeft: () => (isOpen ? this.toggle(row) : row?.depth && this.select(parent())),
      Enter: () => (row && "tensor" in row ? this.onActivate(row) : this.toggle(row)),
    };
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
