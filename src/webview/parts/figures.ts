import { element, fill, setText } from "./dom";

/** A title over exact figures, read out when they change. */
export class Figures {
  private readonly title = element("h2");
  private readonly list = element("dl", { class: "figures" });
  readonly node = element("div", { class: "details", "aria-live": "polite" }, this.title, this.list);

  render(title: string, figures: [label: string, value: string][]): void {
    setText(this.title, title);
    if (this.list.textContent === figures.flat().join("")) return;
    fill(this.list, ...figures.flatMap(([label, value]) => [element("dt", {}, label), element("dd", {}, value)]));
  }
}
