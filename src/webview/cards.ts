import { findingHeadline, outOfMemoryHeadline, verdictHeadline } from "../analysis/scan/wording";
import { formatBytes } from "../analysis/sizes";
import { placeLabel, sourceLines, type Place } from "../model/place";
import type { Finding, Fix, Note, OutOfMemory, ScanReport } from "../model/scanReport";
import { button, element, type Child } from "./dom";
import { codeElement, highlightLines } from "./highlight";

export interface CardIntents {
  reveal(place: Place): void;
  applyFix(place: Place): void;
}

/** Builds a card for each part of a scan's report, and for a run's out-of-memory error. */
export class Cards {
  constructor(
    private readonly sources: Map<string, string>,
    private readonly intents: CardIntents,
  ) {}

  ofScan(report: ScanReport, previous: ScanReport | null): Child[] {
    return [
      previous && this.comparison(previous, report),
      report.oom && this.outOfMemory(report.oom),
      ...report.findings.map((finding) => this.finding(finding, report)),
      ...report.notes.map((note) => this.note(note)),
    ];
  }

  private comparison(previous: ScanReport, latest: ScanReport): HTMLElement {
    const outcome = (report: ScanReport) => {
      const headlines = report.findings.map((finding) => findingHeadline(finding, report));
      return (headlines.length > 0 ? headlines : [verdictHeadline(report)]).map((text) => element("div", {}, text));
    };
    const rows = [...row("before", ...outcome(previous)), ...row("after", ...outcome(latest))];
    return card("comparison", "Before and after", element("dl", {}, ...rows));
  }

  private finding(finding: Finding, report: ScanReport): HTMLElement {
    const { allocatedAt, keptAt, chain, library, fix } = finding;
    const shares = allocatedAt.map((place) =>
      this.quote(place, allocatedAt.length > 1 && `${formatBytes(place.bytesPerIteration)} per iteration`),
    );
    const links = chain.map((link) => element("li", {}, link));
    return card(
      "finding",
      findingHeadline(finding, report),
      element(
        "dl",
        {},
        ...row("allocated", ...shares),
        ...row("kept by", keptAt && this.quote(keptAt)),
        ...row("held via", links.length > 0 ? element("ol", { class: "chain" }, ...links) : finding.holder),
        ...row("library", library),
        ...this.fix(fix),
      ),
    );
  }

  private note({ message, file, line, levelsOffAtBytes, fix, rank }: Note): HTMLElement {
    return card(
      "note",
      rank === undefined ? "Note" : `Note on rank ${rank}`,
      element("p", {}, message),
      element(
        "dl",
        {},
        ...row("at", file !== undefined && line !== undefined && this.quote({ file, line })),
        ...row("levels off at", levelsOffAtBytes !== undefined && formatBytes(levelsOffAtBytes)),
        ...this.fix(fix),
      ),
    );
  }

  outOfMemory(oom: OutOfMemory): HTMLElement {
    const cells = (tag: "th" | "td", ...values: Child[]) =>
      element("tr", {}, ...values.map((value) => element(tag, {}, value)));
    const holders = oom.largest.map(({ bytes, holder, allocatedAt }) =>
      cells("td", formatBytes(bytes), holder ?? "no Python name", allocatedAt ? this.link(allocatedAt) : "unknown"),
    );
    return card(
      "out-of-memory",
      outOfMemoryHeadline(oom),
      element("dl", {}, ...row("failed at", this.quote(oom))),
      holders.length > 0 && element("table", {}, cells("th", "Alive", "Held by", "Allocated at"), ...holders),
    );
  }

  private fix(fix: Fix | null | undefined): HTMLElement[] {
    if (!fix) return [];
    const { advice, edit } = fix;
    const apply = edit && button("Apply Fix", () => this.intents.applyFix(edit), { class: "primary" });
    return row("fix", element("div", {}, advice), edit && element("div", { class: "quote" }, code(edit.after), apply));
  }

  private quote(place: Place, remark?: Child): HTMLElement {
    const text = sourceLines(this.sources.get(place.file) ?? "")[place.line - 1] ?? "";
    const aside = remark && element("span", { class: "remark" }, remark);
    return element("div", { class: "quote" }, this.link(place), code(text), aside);
  }

  private link(place: Place): HTMLElement {
    return button(placeLabel(place), () => this.intents.reveal(place), { class: "link", title: place.file });
  }
}

function card(kind: string, title: string, ...content: Child[]): HTMLElement {
  return element("article", { class: `card ${kind}` }, element("h3", {}, title), ...content);
}

/** A term and its description, or nothing where there is nothing to say. */
function row(term: string, ...content: Child[]): HTMLElement[] {
  return content.some(Boolean) ? [element("dt", {}, term), element("dd", {}, ...content)] : [];
}

function code(line: string): HTMLElement {
  return codeElement(highlightLines(line.trim()).flat());
}
