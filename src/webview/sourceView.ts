import type { Hint } from "../analysis/lineHints";
import { element } from "./dom";
import { codeElement, highlightLines } from "./highlight";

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
  readonly node = element("div", {
    class: "source",
    role: "listbox",
    tabindex: "0",
    "aria-label": "Annotated source. Up and down arrows move between the lines that ran.",
  });
  private readonly list = element("div", { class: "rows", role: "presentation" });
  private text: string | undefined;
  private rows: Row[] = [];
  private measuredLines: number[] = [];
  private selectedLine: number | null = null;

  constructor(private readonly onSelect: (line: number) => void) {
    this.node.append(this.list);
    this.node.addEventListener("click", ({ target }) => {
      const line = (target as Element).closest<HTMLElement>(".row")?.dataset.line;
      if (line) onSelect(Number(line));
    });
    this.node.addEventListener("keydown", (event) => this.onKey(event));
  }

  render(text: string, annotations: Annotation[]): void {
    if (text !== this.text) this.buildRows(text);
    for (const line of this.measuredLines) this.rows[line - 1]?.node.removeAttribute("data-tone");

    const measured = annotations.flatMap((annotation) => {
      const row = this.rows[annotation.line - 1];
      return row ? [{ ...annotation, row }] : [];
    });
    const scaleBytes = measured.reduce((most, each) => Math.max(most, Math.abs(each.deltaBytes), each.peakBytes), 1);
    for (const { row, hint, deltaBytes, peakBytes } of measured) {
      row.node.dataset.tone = hint.tone;
      row.hint.textContent = hint.text;
      row.bar.style.width = deltaBytes === 0 ? "0" : `max(2px, ${(100 * Math.abs(deltaBytes)) / scaleBytes}%)`;
      row.peakBar.style.width = `${(100 * peakBytes) / scaleBytes}%`;
    }
    this.measuredLines = measured.map(({ line }) => line).sort((a, b) => a - b);
  }

  select(line: number | null): void {
    if (line === this.selectedLine) return;
    this.rows[(this.selectedLine ?? 0) - 1]?.node.setAttribute("aria-selected", "false");
    this.selectedLine = line;
    const row = this.rows[(line ?? 0) - 1]?.node;
    if (!row) return this.node.removeAttribute("aria-activedescendant");
    row.setAttribute("aria-selected", "true");
    this.node.setAttribute("aria-activedescendant", row.id);
    // Not scrollIntoView, which would also move the page and the source sideways.
    const top = row.offsetTop - this.node.scrollTop;
    if (top < 0 || top + 2 * row.offsetHeight > this.node.clientHeight) {
      this.node.scrollTop = row.offsetTop - this.node.clientHeight * 0.6;
    }
  }

  scrollToTop(line: number): void {
    const row = this.rows[line - 1]?.node;
    if (row) this.node.scrollTop = row.offsetTop - 2 * row.offsetHeight;
  }

  private buildRows(text: string): void {
    this.text = text;
    this.selectedLine = null;
    const fragment = document.createDocumentFragment();
    this.rows = highlightLines(text).map((tokens, index) => {
      const line = String(index + 1);
      const hint = element("span", { class: "hint" });
      const bar = element("span", { class: "bar" });
      const peakBar = element("span", { class: "peak-bar" });
      const node = element(
        "div",
        { class: "row", id: `line-${line}`, role: "option", "aria-selected": "false", "data-line": line },
        element("span", { class: "line-number" }, line),
        element("span", { class: "bars" }, peakBar, bar),
        codeElement(tokens),
        hint,
      );
      fragment.append(node);
      return { node, hint, bar, peakBar };
    });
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
    if (!(event.key in targets)) return;
    event.preventDefault();
    const line = targets[event.key];
    if (line !== undefined) this.onSelect(line);
  }
}
