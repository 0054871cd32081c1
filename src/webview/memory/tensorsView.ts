import { counted, formatBytes, formatCount, formatDelta, sumBytes } from "../../analysis/sizes";
import { PINNING_FILTER, tensorTree, type Grouping } from "../../analysis/tensorTree";
import { bytesByRole, type DeviceInventory, type LiveTensor } from "../../model/inventory";
import type { Recording } from "../../model/recording";
import type { MemoryIntents, MemoryState } from "../host";
import { Quoter } from "../parts/cardParts";
import { Choice } from "../parts/choice";
import { button, changeDetector, element, fill, setText } from "../parts/dom";
import type { Questions } from "./questions";
import { roleBar } from "./stackedBar";
import { TensorDetails } from "./tensorDetails";
import { TensorGrid } from "./tensorGrid";
import { visibleRows, type Life, type Listing, type Row } from "./tensorRows";

const MAX_TENSORS_ALL_OPEN = 20;
const GROUPING_LABELS: Record<Grouping, string> = { role: "Role", module: "Module", line: "Line", none: "Flat" };
const SINCE_LABELS = { sinceStop: "Since the Last Stop", sinceMark: "Since the Mark" };
const NOTHING_TO_COMPARE = {
  sinceStop: "There is no earlier stop to compare with. Step or continue.",
  sinceMark: "No mark is set. Set one, then step or continue.",
};

type Source = { life: Life; tensors: LiveTensor[]; title?: string };

/** One device's live tensors, or those born and freed since an earlier moment. */
export class TensorsView {
  readonly node: HTMLElement;
  private readonly summary = element("div", { class: "overview" });
  private readonly filter = element("input", { type: "search", placeholder: "Filter", "aria-label": "Filter tensors" });
  private readonly matches = element("p", { class: "matches remark", "aria-live": "polite" });
  private readonly grouping: Choice<Grouping>;
  private readonly since: Choice<MemoryState["since"]>;
  private readonly markButton: HTMLButtonElement;
  private readonly changeControls: HTMLElement;
  private readonly grid: TensorGrid;
  private readonly details: TensorDetails;
  private readonly changed = {
    sources: changeDetector(),
    listings: changeDetector(),
    rows: changeDetector(),
    selection: changeDetector(),
  };
  private sources: Source[] = [];
  private listings: Listing[] = [];
  private rows: Row[] = [];
  private wholeBytes = 0;
  private quoter: Quoter | undefined;

  constructor(
    private readonly questions: Questions,
    private readonly intents: MemoryIntents,
  ) {
    this.grouping = new Choice("Group by", GROUPING_LABELS, (groupBy) => intents.changeMemory({ groupBy }));
    this.since = new Choice("Changes", SINCE_LABELS, (since) => intents.changeMemory({ since }));
    this.markButton = button("Set Mark", () => this.setMark(), { "data-needs": "session" });
    this.changeControls = element("div", { class: "toolbar" }, this.since.node, this.markButton);
    this.details = new TensorDetails(questions);
    // After the frame in which the details turn to a row that was only just selected.
    const askHolders = () => requestAnimationFrame(() => this.details.ask());
    this.grid = new TensorGrid(intents, (place) => this.quoter?.textAt(place) ?? "", askHolders);
    this.filter.title = "Words to find in a name, module, role, shape, type or line";
    this.filter.addEventListener("input", () => this.setFilter(this.filter.value));
    const controls = element("div", { class: "toolbar" }, this.filter, this.grouping.node);
    const parts = [this.changeControls, this.summary, controls, this.matches, this.grid.node, this.details.node];
    this.node = element("div", { class: "tensors" }, ...parts);
  }

  render(recording: Recording, inventory: DeviceInventory, state: MemoryState, isCurrent: boolean): void {
    const { sortBy, reversed, filter, opened } = state;
    const since = state.section === "changes" ? state.since : null;
    // A snapshot has neither roles nor modules.
    const groupings = recording.fromSnapshot ? (["line", "none"] as const) : undefined;
    const groupBy = state.groupBy ?? groupings?.[0] ?? "role";
    this.grouping.render(groupBy, groupings);
    this.since.render(state.since);
    this.changeControls.hidden = since === null;
    this.markButton.disabled = !this.questions.paused;
    if (this.filter.value !== filter) this.filter.value = filter;

    if (this.changed.sources(inventory, since)) this.takeSources(inventory, since, recording.fromSnapshot);
    if (this.changed.listings(this.sources, groupBy, sortBy, reversed, filter)) {
      const options = { groupBy, sortBy, reversed, filter };
      this.listings = this.sources.map(({ tensors, ...rest }) => ({ ...rest, root: tensorTree(tensors, options) }));
    }
    const count = this.listings.reduce((sum, { root }) => sum + root.count, 0);
    if (this.changed.rows(this.listings, opened)) {
      this.rows = visibleRows(this.listings, opened, filter !== "" || count <= MAX_TENSORS_ALL_OPEN);
    }
    const matched = this.listings.map(({ root, title }) => amount(root.count, root.bytes, title?.toLowerCase()));
    setText(this.matches, filter === "" ? "" : count > 0 ? `Matching: ${matched.join("; ")}` : "No tensor matches.");

    this.quoter = new Quoter(recording, (place) => this.intents.open(place));
    this.grid.render(this.rows, this.wholeBytes, state);
    this.details.render(this.grid.selected, inventory.device, this.quoter, isCurrent);
    if (this.changed.selection(state.selected)) this.grid.scrollToSelection();
  }

  private takeSources(inventory: DeviceInventory, since: MemoryState["since"] | null, fromSnapshot: boolean): void {
    const { tensors, device } = inventory;
    const changes = since && inventory[since];
    if (!since) {
      this.sources = [{ life: "alive", tensors }];
      const title = element("h2", {}, `${amount(tensors.length, sumBytes(tensors))} on ${device}`);
      fill(this.summary, title, !fromSnapshot && roleBar(bytesByRole(tensors)), this.pinningNote(tensors));
    } else if (!changes) {
      this.sources = [];
      fill(this.summary, element("p", { class: "remark" }, NOTHING_TO_COMPARE[since]));
    } else {
      const ids = new Set(changes.born);
      const [born, freed] = [tensors.filter(({ id }) => ids.has(id)), changes.freed];
      this.sources = [
        { life: "born", title: "Born", tensors: born },
        { life: "freed", title: "Freed", tensors: freed },
      ];
      const counts = `${formatCount(born.length)} born and ${formatCount(freed.length)} freed on ${device}`;
      fill(this.summary, element("h2", {}, `${counts}: ${formatDelta(sumBytes(born) - sumBytes(freed))}`));
    }
    this.wholeBytes = Math.max(0, ...this.sources.map((source) => sumBytes(source.tensors)));
  }

  private pinningNote(tensors: LiveTensor[]): HTMLElement | null {
    const pinning = tensors.filter(({ viewedBytes }) => viewedBytes !== undefined);
    if (pinning.length === 0) return null;
    const unseenBytes = pinning.reduce((sum, { bytes, viewedBytes = 0 }) => sum + bytes - viewedBytes, 0);
    const subject = pinning.length === 1 ? "A small view keeps" : `${formatCount(pinning.length)} small views keep`;
    const text = element("span", {}, `${subject} ${formatBytes(unseenBytes)} alive that no tensor shows.`);
    const show = button("Show", () => this.setFilter(PINNING_FILTER), { "aria-label": "Show the small views" });
    return element("div", { class: "banner" }, text, show);
  }

  private setFilter(filter: string): void {
    // A match must not hide in a group that was closed earlier.
    this.intents.changeMemory({ filter, opened: {} });
  }

  private setMark(): void {
    this.intents.changeMemory({ since: "sinceMark" });
    this.questions.ask("mark");
  }
}

function amount(count: number, bytes: number, adjective?: string): string {
  return `${adjective ? `${formatCount(count)} ${adjective}` : counted(count, "tensor")}, ${formatBytes(bytes)}`;
}
