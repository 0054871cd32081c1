import { ROLE_LABELS } from "../../analysis/inventoryWording";
import { counted, exactLevel } from "../../analysis/sizes";
import { pinningWarning, shapeLabel, tensorLabel } from "../../analysis/tensorTree";
import { row as term, type Quoter } from "../parts/cardParts";
import { button, changeDetector, element, fill, setText, type Child } from "../parts/dom";
import type { HoldersAnswer, Questions } from "./questions";
import type { Row } from "./tensorRows";

/** All that is known of the selected row, and who holds its tensor. */
export class TensorDetails {
  readonly node: HTMLElement;
  private readonly title = element("h3");
  private readonly facts = element("div");
  private readonly askButton = button("Who holds this?", () => this.ask());
  private readonly answer = element("div", { class: "holders", "aria-live": "polite" });
  private readonly factsChanged = changeDetector();
  private readonly answerChanged = changeDetector();
  private askableId: number | undefined;

  constructor(private readonly questions: Questions) {
    this.askButton.dataset.needs = "session";
    const bar = element("div", { class: "toolbar" }, this.title, this.askButton);
    this.node = element("div", { class: "tensor-details" }, bar, this.answer, this.facts);
  }

  render(row: Row | undefined, device: string, quoter: Quoter, isCurrent: boolean): void {
    const id = row && "tensor" in row && row.life !== "freed" ? row.tensor.id : undefined;
    this.node.hidden = !row;
    this.askableId = isCurrent && this.questions.paused ? id : undefined;
    this.askButton.hidden = id === undefined;
    this.askButton.disabled = this.askableId === undefined;
    this.askButton.title = this.askButton.disabled ? "The program must be paused at the stop of this list" : "";
    const subject = row && ("tensor" in row ? row.tensor : row.group);
    if (row) setText(this.title, "tensor" in row ? tensorLabel(row.tensor) : row.group.label);
    if (this.factsChanged(subject)) fill(this.facts, ...(row ? factsOf(row, device, quoter) : []));
    const answer = id === undefined ? undefined : this.questions.holders.get(id);
    if (this.answerChanged(answer))
      fill(this.answer, answer && element("dl", {}, ...term("held by", answerOf(answer))));
  }

  ask(): void {
    if (this.askableId !== undefined) this.questions.askHolders(this.askableId);
  }
}

function factsOf(row: Row, device: string, quoter: Quoter): Child[] {
  if ("group" in row) {
    const { bytes, count, place } = row.group;
    const amount = `${exactLevel(bytes)} on ${device}, in ${counted(count, "tensor")}`;
    const terms = [...term("size", amount), ...term("allocated", place && quoter.quote(place))];
    return [element("dl", {}, ...terms)];
  }
  const { tensor, life } = row;
  const { bytes, dtype, role, module, allocatedAt } = tensor;
  return [
    element(
      "dl",
      {},
      ...term("size", `${exactLevel(bytes)} on ${device}${life === "freed" ? ", now freed" : ""}`),
      ...term("also", tensor.otherNames?.join(", ")),
      ...term("shape", [shapeLabel(tensor), dtype].filter(Boolean).join(" ")),
      ...term("role", ROLE_LABELS[role] + (module ? `, in ${module}` : "")),
      ...term("allocated", allocatedAt ? quoter.quote(allocatedAt) : "while lines were not being followed"),
    ),
    element("p", { class: "banner" }, pinningWarning(tensor)),
  ];
}

function answerOf(answer: HoldersAnswer): HTMLElement {
  if (answer.state === "waiting") return element("p", { class: "remark" }, "Searching the heap…");
  if (answer.state === "failed") return element("p", { class: "failure" }, answer.message);
  if (answer.holders.length === 0) return element("p", {}, "No variable leads to it.");
  return element("ul", {}, ...answer.holders.map((holder) => element("li", { class: "path" }, holder)));
}
