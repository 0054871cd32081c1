import { placeLabel, type Place } from "../model/place";
import { button, element, setText } from "./parts/dom";
import { SourceView } from "./parts/sourceView";

/** Shows a linked line in the recorded source, since a saved or shared recording may be all that there is of it. */
export class SourcePeek {
  readonly node: HTMLElement;
  private readonly title = element("h2");
  private readonly source = new SourceView(() => undefined, "Source. Escape closes it.");
  private openedFrom: Element | null = null;

  constructor() {
    const close = button("Close", () => this.close(), { class: "quiet" });
    const bar = element("div", { class: "toolbar" }, this.title, close);
    this.node = element("aside", { class: "peek", "aria-label": "Recorded source", hidden: "" }, bar, this.source.node);
    this.node.addEventListener("keydown", ({ key }) => key === "Escape" && this.close());
  }

  show(place: Place, text: string | undefined): void {
    this.openedFrom = document.activeElement;
    this.node.hidden = false;
    const absence = `${place.file}:${place.line}. The recording does not hold this file's text.`;
    setText(this.title, text === undefined ? absence : placeLabel(place));
    this.source.node.hidden = text === undefined;
    this.source.render(place.file, text, []);
    this.source.select(place.line);
    (text === undefined ? this.node.querySelector("button") : this.source.node)?.focus();
  }

  close(): void {
    if (this.node.hidden) return;
    this.node.hidden = true;
    if (this.openedFrom instanceof HTMLElement) this.openedFrom.focus();
  }
}
