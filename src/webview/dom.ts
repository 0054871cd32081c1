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
