import { toneOf } from "../../analysis/lineHints";
import { exactDelta, formatBytes, formatCount, formatDelta } from "../../analysis/sizes";
import { placeLabel, type Place } from "../../model/place";

export type Child = Node | string | null | undefined | false;

/** Builds an element. Strings become text nodes, so the user's text is never read as markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  fill(node, ...children);
  return node;
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

const scrollOffsets = new WeakMap<Element, number>();

/** Puts one view in the place of another. A browser forgets how far a detached element was scrolled. */
export function swapView(parent: Element, view: Element | null): void {
  if (parent.firstChild === view) return;
  const scrollers = () => parent.querySelectorAll(".source, .tensor-grid, .sheet, .scan");
  for (const node of scrollers()) scrollOffsets.set(node, node.scrollTop);
  fill(parent, view);
  for (const node of scrollers()) node.scrollTop = scrollOffsets.get(node) ?? 0;
}

export function button(label: string, onClick: () => void, attributes: Record<string, string> = {}): HTMLButtonElement {
  const node = element("button", { type: "button", ...attributes }, label);
  node.addEventListener("click", onClick);
  return node;
}

/** Leaves equal text alone, since a live region is read out at every change. */
export function setText(node: Element, text: string): void {
  if (node.textContent !== text) node.textContent = text;
}

/** Offers `values` in a drop-down, which shows only when there is a choice. */
export function setChoices(
  select: HTMLSelectElement,
  values: string[],
  chosen: string | undefined,
  label: (value: string) => string = (value) => value,
): void {
  const unchanged = values.length === select.length && values.every((value, i) => select.item(i)?.value === value);
  if (!unchanged) fill(select, ...values.map((value) => element("option", { value, title: value }, label(value))));
  select.value = chosen ?? "";
  select.hidden = values.length < 2;
}

export function placeLink(place: Place, open: (place: Place) => void): HTMLButtonElement {
  return button(placeLabel(place), () => open(place), { class: "link", title: place.file });
}

/** A square in the colour of a CSS custom property. */
export function swatch(color: string): HTMLElement {
  return colored(element("span", { class: "swatch" }), color);
}

export function colored<Node extends HTMLElement>(node: Node, color: string): Node {
  node.style.setProperty("--color", `var(${color})`);
  return node;
}

/** A heading that ends in `#` is that of a column of numbers. A cell of several parts is given as a list. */
export function table(headings: string[], rows: (Child | Child[])[][], className = ""): HTMLTableElement {
  const cell = (tag: "th" | "td", column: number, content: Child | Child[]) =>
    element(tag, headings[column]?.endsWith("#") ? { class: "number" } : {}, ...[content].flat());
  const head = element("tr", {}, ...headings.map((text, column) => cell("th", column, text.replace(/#$/, ""))));
  const body = rows.map((cells) => element("tr", {}, ...cells.map((content, column) => cell("td", column, content))));
  return element("table", { class: className }, element("thead", {}, head), element("tbody", {}, ...body));
}

/** Rounded, with the exact bytes as its tooltip. */
export function size(bytes: number): HTMLElement {
  return element("span", { title: `${formatCount(bytes)} B` }, formatBytes(bytes));
}

/** Signed and coloured as a hint is. */
export function delta(bytes: number): HTMLElement {
  return element("span", { class: "delta", "data-tone": toneOf(bytes), title: exactDelta(bytes) }, formatDelta(bytes));
}

/** Tells whether its arguments differ from those of the last call. Rebuilding equal content would drop the focus. */
export function changeDetector(): (...values: unknown[]) => boolean {
  let last: unknown[] | undefined;
  return (...values) => {
    const changed = last?.length !== values.length || values.some((value, index) => value !== last?.[index]);
    last = values;
    return changed;
  };
}
