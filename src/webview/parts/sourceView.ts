import type { Hint } from "../../analysis/lineHints";
import { placeLabel } from "../../model/place";
import { changeDetector, element } from "./dom";
import { codeElement, highlightLines, type Token } from "./highlight";

export interface Annotation {
  line: number;
  hint: Hint;
  /** The lengths of the bar and of its pale part. */
  deltaBytes: number;
  peakBytes: number;
}

interface Row {
  node: HTMLElement;
  hint: HTMLElement;
  bar: HTMLElement;
  peakBar: HTMLElement;
}

/** One file's highlighted source, with a delta and a bar beside each line that ran. */
export class SourceView {
  private static count = 0;
  readonly node = element("div", { class: "source", role: "listbox", tabindex: "0" });
  private readonly idPrefix = `source-${SourceView.count++}-line`;
  private readonly list = element("div", { class: "rows", role: "presentation" });
  private readonly changed = changeDetector();
  private rows = new Map<number, Row>();
  private measuredLines: number[] = [];
  private height = 0;
  private selectedLine: number | null = null;

  constructor(
    private readonly onSelect: (line: number) => void,
    label = "Annotated source. Up and down arrows move between the lines that ran.",
  ) {
    this.node.setAttribute("aria-label", label);
    this.node.append(this.list);
    this.node.addEventListener("click", ({ target }) => {
      const line = (target as Element).closest<HTMLElement>(".row")?.dataset.line;
      if (line) onSelect(Number(line));
    });
    new ResizeObserver(() => this.onResize()).observe(this.node);
    this.node.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** Without the file's text, the measured lines are listed by their numbers. */
  render(file: string, text: string | undefined, annotations: Annotation[]): void {
    const listed = text === undefined ? annotations.map(({ line }) => line).sort((a, b) => a - b) : [];
    if (this.changed(file, text, listed.join())) {
      const named = (line: number) => [{ text: placeLabel({ file, line }), className: "remark" }];
      const lines = text === undefined ? [] : highlightLines(text, file);
      this.buildRows(
        new Map([
          ...lines.map((tokens, index) => [index + 1, tokens] as const),
          ...listed.map((line) => [line, named(line)] as const),
        ]),
      );
    }
    for (const line of this.measuredLines) this.rows.get(line)?.node.removeAttribute("data-tone");

    const measured = annotations.flatMap((annotation) => {
      const row = this.rows.get(annotation.line);
      return row ? [{ ...annotation, row }] : [];
    });
    const scaleBytes = measured.reduce((most, each) => Math.max(most, Math.abs(each.deltaBytes), each.peakBytes), 1);
    for (const { row, hint, deltaBytes, peakBytes } of measured) {
      row.node.dataset.tone = hint.tone;
      row.hint.textContent = row.hint.title = hint.text;
      row.bar.style.width = deltaBytes === 0 ? "0" : `max(2px, ${(100 * Math.abs(deltaBytes)) / scaleBytes}%)`;
      row.peakBar.style.width = `${(100 * peakBytes) / scaleBytes}%`;
    }
    this.measuredLines = measured.map(({ line }) => line).sort((a, b) => a - b);
  }

  select(line: number | null): void {
    if (line === this.selectedLine) return;
    this.rows.get(this.selectedLine ?? 0)?.node.setAttribute("aria-selected", "false");
    this.selectedLine = line;
    const row = this.rows.get(line ?? 0)?.node;
    if (!row) return this.node.removeAttribute("aria-activedescendant");
    row.setAttribute("aria-selected", "true");
    this.node.setAttribute("aria-activedescendant", row.id);
    this.scrollTo(row);
  }

  /** A chart or a line's figures that open beside it must not push the selection out of view. */
  private onResize(): void {
    const row = this.rows.get(this.selectedLine ?? 0)?.node;
    if (!this.node.isConnected) return;
    if (row && this.node.clientHeight < this.height) this.scrollTo(row);
    this.height = this.node.clientHeight;
  }

  private scrollTo(row: HTMLElement): void {
    // Not scrollIntoView, which would also move the page and the source sideways.
    const top = row.offsetTop - this.node.scrollTop;
    if (top < 0 || top + 2 * row.offsetHeight > this.node.clientHeight) {
      this.node.scrollTop = row.offsetTop - this.node.clientHeight * 0.6;
    }
  }

  scrollToTop(line: number): void {
    const row = this.rows.get(line)?.node;
    if (row) this.node.scrollTop = row.offsetTop - 2 * row.offsetHeight;
  }

  private buildRows(lines: Map<number, Token[]>): void {
    this.selectedLine = null;
    const fragment = document.createDocumentFragment();
    this.rows.clear();
    for (const [number, tokens] of lines) {
      const line = String(number);
      const hint = element("span", { class: "hint" });
      const bar = element("span", { class: "bar" });
      const peakBar = element("span", { class: "peak-bar" });
      const node = element(
        "div",
        { class: "row", id: `${this.idPrefix}-${line}`, role: "option", "aria-selected": "false", "data-line": line },
        element("span", { class: "line-number" }, line),
        element("span", { class: "bars" }, peakBar, bar),
        codeElement(tokens),
        hint,
      );
      fragment.append(node);
      this.rows.set(number, { node, hint, bar, peakBar });
    }
    this.list.replaceChildren(fragment);
  }

  private onKey(event: KeyboardEvent): void {
    const current = this.selectedLine ?? 0;
    const targets: Record<string, number | undefined> = {
      ArrowDown: this.measuredLines.find((line) => line > current),
      ArrowUp: this.measuredLines.findLast((line) => line < current),
      Home: this.measuredLines[0],
      End: this.measuredLines.at(-1),
      Enter: this.selectedLine ?? undefined,
    };
    if (!(event.key in targets) || this.measuredLines.length === 0) return;
    event.preventDefault();
    const line = targets[event.key];
    if (line !== undefined) this.onSelect(line);
  }
}
