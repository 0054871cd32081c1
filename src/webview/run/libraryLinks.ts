import { fileName, placeLabel, type Place } from "../../model/place";
import type { LineTotal } from "../../model/run";
import { button, changeDetector, element, fill } from "../parts/dom";

const FILES_SHOWN = 6;

/** Leads from the user's source to the library files whose lines do most to memory. */
export class LibraryLinks {
  readonly node = element("nav", { class: "library-links", "aria-label": "Libraries" });
  private readonly changed = changeDetector();

  constructor(private readonly onSelect: (place: Place) => void) {}

  render(totals: LineTotal[]): void {
    const size = ({ ownBytes, hits }: LineTotal) => Math.abs(ownBytes / hits);
    const largest = new Map<string, Place>();
    for (const total of totals.filter((each) => each.library && size(each) > 0).sort((a, b) => size(b) - size(a))) {
      if (!largest.has(total.file)) largest.set(total.file, { file: total.file, line: total.line });
    }
    const places = [...largest.values()].slice(0, FILES_SHOWN);
    this.node.hidden = places.length === 0;
    if (!this.changed(JSON.stringify(places))) return;
    const link = (place: Place) =>
      button(fileName(place.file), () => this.onSelect(place), {
        class: "link",
        title: `Go to ${placeLabel(place)}, the line that does most in ${place.file}`,
      });
    fill(this.node, element("span", { class: "remark" }, "In libraries"), ...places.map(link));
  }
}
