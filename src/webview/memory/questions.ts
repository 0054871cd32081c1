import type { Entry } from "../../model/recording";
import type { HostMessage, PageMessage, Question } from "../protocol";

/** So that a held-down F10 does not wait for an inventory at every step. */
const SETTLE_MILLISECONDS = 150;

export type HoldersAnswer =
  { state: "waiting" } | { state: "known"; holders: string[] } | { state: "failed"; message: string };

/** What the page has asked of a stopped program, and what has come back. */
export class Questions {
  paused = false;
  /** Stays true between two steps, so that the Memory tab does not come and go. */
  hasPaused = false;
  readonly waiting = new Set<Question>();
  readonly failures = new Map<Question, string>();
  /** By tensor, for this stop. */
  readonly holders = new Map<number, HoldersAnswer>();
  private hasAskedAtThisStop = false;
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly post: (message: PageMessage) => void,
    private readonly redraw: () => void,
  ) {}

  restart(paused: boolean, hasPaused: boolean): void {
    this.paused = paused;
    this.hasPaused = hasPaused;
    this.waiting.clear();
    this.failures.clear();
    this.leaveStop();
  }

  receive(message: Extract<HostMessage, { type: "paused" | "holders" | "failed" }>): void {
    if (message.type === "paused") {
      if (this.paused && !message.paused) this.leaveStop();
      this.paused = message.paused;
      this.hasPaused ||= message.paused;
    } else if (message.type === "holders") {
      this.holders.set(message.id, { state: "known", holders: message.holders });
    } else if (message.id !== undefined) {
      this.holders.set(message.id, { state: "failed", message: message.message });
    } else {
      this.waiting.delete(message.question);
      this.failures.set(message.question, message.message);
    }
  }

  noteEntry({ type }: Entry): void {
    if (type === "sample") {
      this.leaveStop();
      // A breakpoint can cut the iteration short, and then no peak comes.
      this.waiting.delete("measurePeak");
    }
    if (type === "inventory") this.settle("takeInventory", "mark");
    if (type === "peak") this.settle("measurePeak");
    if (type === "end") {
      this.paused = this.hasPaused = false;
      this.waiting.clear();
    }
  }

  ask(question: Exclude<Question, "holders">): void {
    if (!this.paused) return;
    this.waiting.add(question);
    this.failures.delete(question);
    this.post({ type: "ask", question });
    this.redraw();
  }

  askHolders(id: number): void {
    if (!this.paused || this.holders.get(id)?.state === "waiting") return;
    this.holders.set(id, { state: "waiting" });
    this.post({ type: "askHolders", id });
    this.redraw();
  }

  /** Asks once at each stop, so that a failure is not repeated without end. */
  wantInventory(): void {
    if (!this.paused || this.hasAskedAtThisStop) return;
    this.hasAskedAtThisStop = true;
    this.waiting.add("takeInventory");
    this.timer = setTimeout(() => this.ask("takeInventory"), SETTLE_MILLISECONDS);
  }

  private settle(...questions: Question[]): void {
    for (const question of questions) {
      this.waiting.delete(question);
      this.failures.delete(question);
    }
  }

  private leaveStop(): void {
    clearTimeout(this.timer);
    this.hasAskedAtThisStop = false;
    this.holders.clear();
    this.settle("takeInventory", "mark");
  }
}
