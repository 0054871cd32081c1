import { button, element, setText } from "./dom";

/** A row of buttons of which one is pressed. Left and right arrows move between them. */
export class Choice<Value extends string> {
  readonly node: HTMLElement;
  private readonly buttons = new Map<Value, HTMLButtonElement>();

  constructor(name: string, labels: Record<Value, string>, onChoose: (value: Value) => void, style = "segment") {
    for (const [value, label] of Object.entries(labels) as [Value, string][]) {
      this.buttons.set(
        value,
        button(label, () => onChoose(value), { class: style }),
      );
    }
    this.node = element("div", { class: `${style}s`, role: "group", "aria-label": name }, ...this.buttons.values());
    this.node.addEventListener("keydown", ({ key, target }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      const offered = [...this.buttons.values()].filter(({ hidden }) => !hidden);
      const next = step && offered[offered.indexOf(target as HTMLButtonElement) + step];
      if (!next) return;
      next.focus();
      next.click();
    });
  }

  /** Shows only when there is a choice. */
  render(chosen: Value | undefined, offered: readonly Value[] = [...this.buttons.keys()]): void {
    this.node.hidden = offered.length < 2;
    for (const [value, node] of this.buttons) {
      node.hidden = !offered.includes(value);
      node.setAttribute("aria-pressed", String(value === chosen));
    }
  }

  relabel(value: Value, label: string): void {
    const node = this.buttons.get(value);
    if (node) setText(node, label);
  }
}
