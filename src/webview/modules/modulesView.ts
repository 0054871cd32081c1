import { flattenRows, leadingRows, moduleRows, type ModuleRow } from "../../analysis/moduleTree";
import * as wording from "../../analysis/moduleWording";
import { compareDevices, deviceLabel } from "../../model/device";
import type { ModuleMemory } from "../../model/modules";
import type { Recording } from "../../model/recording";
import type { Intents, ViewState } from "../host";
import { roleBar } from "../memory/stackedBar";
import { caveats } from "../parts/cardParts";
import { Choice } from "../parts/choice";
import { button, changeDetector, element, fill, placeLink, setChoices, setText, table } from "../parts/dom";
import { icicle, MEASURE_LABELS, type Measure } from "./icicle";

const ROWS_AT_FIRST = 10;
const MAX_ROWS = 2000;
const HEADINGS = ["Module", ...wording.MODULE_COLUMNS.map((title) => `${title}#`)];

/** What fills a device at a step's peak: by role, as an icicle of modules, and as a tree of their figures. */
export class ModulesView {
  readonly node: HTMLElement;
  private readonly title = element("h2");
  private readonly deviceChoice = element("select", { "aria-label": "Device" });
  private readonly summary = element("div");
  private readonly measures = new Choice<Measure>("Size modules by", MEASURE_LABELS, (measure) => {
    this.measure = measure;
    this.intents.change({});
  });
  private readonly chart = element("div");
  private readonly list = element("div", { class: "module-list" });
  private readonly changed = { memory: changeDetector(), summary: changeDetector(), chart: changeDetector() };
  private measure: Measure = "peak";
  private rows: ModuleRow[] = [];
  /** The rows that the user has opened or closed, by name. */
  private readonly toggled = new Map<string, boolean>();

  constructor(private readonly intents: Intents) {
    this.deviceChoice.addEventListener("change", () => intents.change({ device: this.deviceChoice.value }));
    const heading = element("div", { class: "heading" }, this.title, this.deviceChoice);
    const parts = [heading, this.summary, this.measures.node, this.chart, this.list];
    this.node = element("section", { class: "modules sheet", "aria-label": "Modules" }, ...parts);
  }

  render(recording: Recording, { device }: ViewState): void {
    const all = recording.moduleMemory.toSorted((a, b) => compareDevices(deviceLabel(a), deviceLabel(b)));
    const memory = all.find((each) => deviceLabel(each) === device) ?? all[0];
    if (!memory) return;
    setChoices(this.deviceChoice, all.map(deviceLabel), deviceLabel(memory));
    setText(this.title, wording.moduleHeadline(memory));
    const sentences = wording.moduleCaveats(memory, recording);
    if (this.changed.summary(memory, ...sentences)) fill(this.summary, roleBar(memory.atPeak), caveats(sentences));
    if (this.changed.memory(memory)) {
      this.rows = moduleRows(memory);
      this.drawTable(memory);
    }
    const offered: Measure[] = memory.savedBytes ? ["peak", "saved", "parameters"] : ["peak", "parameters"];
    const measure = offered.includes(this.measure) ? this.measure : "peak";
    this.measures.render(measure, this.rows.length ? offered : []);
    if (this.changed.chart(memory, measure)) {
      fill(
        this.chart,
        icicle(memory, this.rows, measure, (place) => this.intents.open(place)),
      );
    }
  }

  private drawTable(memory: ModuleMemory, focused?: ModuleRow): void {
    const leading = new Set(leadingRows(this.rows, ROWS_AT_FIRST).map(([row]) => row));
    const isOpen = (row: ModuleRow) => this.toggled.get(row.name) ?? row.children.some((each) => leading.has(each));
    let toFocus: HTMLElement | undefined;
    const nameCell = (row: ModuleRow, depth: number) => {
      const toggle = () => {
        this.toggled.set(row.name, !isOpen(row));
        this.drawTable(memory, row);
      };
      const name = row.children.length
        ? button(row.label, toggle, { class: "fold", "aria-expanded": String(isOpen(row)), title: row.name })
        : element("span", { class: "fold", title: row.name }, row.label);
      if (row === focused) toFocus = name;
      const type = element("span", { class: "remark" }, wording.typeText(row) + (row.count > 1 ? ", each" : ""));
      const link = row.place && placeLink(row.place, (place) => this.intents.open(place));
      const cell = element("div", { class: "module-name" }, name, type, link);
      cell.style.setProperty("--depth", String(depth));
      return cell;
    };
    const shown = flattenRows(this.rows, isOpen);
    const rows = shown
      .slice(0, MAX_ROWS)
      .map(([row, depth]) => [nameCell(row, depth), ...wording.moduleCells(row, memory)]);
    const outside = wording.outsideCells(memory);
    if (outside) rows.push([wording.OUTSIDE_MODULES, ...outside]);
    const more = shown.length > MAX_ROWS && "Close some rows to see the rest.";
    fill(this.list, this.rows.length > 0 && table(HEADINGS, rows, "stacks"), element("p", { class: "remark" }, more));
    toFocus?.focus();
  }
}
