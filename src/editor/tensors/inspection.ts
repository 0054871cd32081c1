import type { Inspector, Inventory } from "../../model/inventory";
import { UserError } from "../../model/userError";
import { Listeners } from "../../session/listeners";
import type { Recorder } from "../../session/recorder";
import type { ShownRecording } from "../shownRecording";

/** Longer than the gap between two steps while F10 is held or tapped. */
const SETTLE_MILLISECONDS = 500;

export interface Inspectable extends Inspector {
  /** Runs to the end of the next whole iteration. Absent where Memstep cannot resume the program. */
  measurePeak?(): Promise<void>;
}

/** How a session tells of its program. */
export interface ProgramHandle {
  /** Also for a program that stayed stopped, but whose memory may have changed. */
  stopped(): void;
  resumed(): void;
  dispose(): void;
}

/** One stay of a program at a stop, which needs one inventory at most. */
interface Stop {
  hasSettled: boolean;
  taking?: Promise<Inventory>;
  taken?: Inventory;
  failure?: string;
}

interface Program {
  inspector: Inspectable;
  recorder: Recorder;
  stop: Stop | null;
  /** Those who wait for its next stop, or its end. */
  arrivals: (() => void)[];
}

/** Asks the shown program about its tensors. An inventory takes up to a second, so none is taken that nobody sees. */
export class Inspection {
  private readonly programs = new Map<Recorder, Program>();
  private readonly listeners = new Listeners<void>();
  private readonly subscription: { dispose(): void };
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly shown: ShownRecording) {
    this.subscription = shown.onChange(({ type }) => {
      if (type !== "replaced") return;
      if (!shown.recording.inventory) delete this.program?.stop?.taken;
      this.changed();
    });
  }

  /** False for a file, a plain run, or a program that has ended. */
  get isLive(): boolean {
    return this.program !== undefined;
  }

  /** True once the program has stood still for a moment. Views take their inventory only then. */
  get isPaused(): boolean {
    return this.program?.stop?.hasSettled ?? false;
  }

  /** Whether the shown inventory is of the stop at which the program stands. */
  get isCurrent(): boolean {
    return this.program?.stop?.taken !== undefined;
  }

  /** Why this stop has no inventory. */
  get failure(): string | undefined {
    return this.program?.stop?.failure;
  }

  onChange(listener: () => void): { dispose(): void } {
    return this.listeners.add(listener);
  }

  add(recorder: Recorder, inspector: Inspectable): ProgramHandle {
    const program: Program = { inspector, recorder, stop: null, arrivals: [] };
    this.programs.set(recorder, program);
    const change = (apply: () => unknown) => () => {
      apply();
      if (program.stop ?? !this.programs.has(recorder)) for (const resolve of program.arrivals.splice(0)) resolve();
      if (this.shown.follows(recorder)) this.changed();
    };
    return {
      stopped: change(() => (program.stop = { hasSettled: false })),
      resumed: change(() => (program.stop = null)),
      dispose: change(() => this.programs.delete(recorder)),
    };
  }

  /** The inventory of the present stop, which is taken now if it has not been. */
  async current(): Promise<Inventory> {
    return this.requireStopped().stop.taken ?? this.refresh();
  }

  /** Takes a new inventory, or joins one that is being taken. */
  async refresh(): Promise<Inventory> {
    const { inspector, stop } = this.requireStopped();
    return (stop.taking ??= this.take(inspector, stop).finally(() => {
      delete stop.taking;
      this.listeners.fire();
    }));
  }

  async holdersOf(id: number): Promise<string[]> {
    return this.requireStopped().inspector.holdersOf(id);
  }

  async mark(): Promise<void> {
    const { inspector, stop } = this.requireStopped();
    await inspector.mark();
    // One that was under way knows nothing of the mark.
    await Promise.allSettled([stop.taking]);
    await this.refresh();
  }

  /** Resolves when the peak is in the recording, and the program has stopped again. */
  async measurePeak(): Promise<void> {
    const { inspector, recorder, arrivals } = this.requireStopped();
    if (!inspector.measurePeak)
      throw new UserError('The peak needs a session of Memstep\'s: use "Debug Current File".');
    const earlier = [...recorder.recording.peaks];
    const arrived = new Promise<void>((resolve) => arrivals.push(resolve));
    await inspector.measurePeak();
    await arrived;
    if (recorder.recording.peaks.every((peak) => earlier.includes(peak))) {
      throw new UserError("The program stopped or ended before a whole iteration had run, so there is no peak.");
    }
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.programs.clear();
    this.subscription.dispose();
  }

  private get program(): Program | undefined {
    return this.shown.recorder && this.programs.get(this.shown.recorder);
  }

  private requireStopped(): Program & { stop: Stop } {
    const { program } = this;
    if (!program) throw new UserError("This needs a live program. Debug one and pause it, or use a notebook's kernel.");
    if (!program.stop) throw new UserError("The program is running. Pause it first.");
    return { ...program, stop: program.stop };
  }

  private async take(inspector: Inspector, stop: Stop): Promise<Inventory> {
    try {
      const inventory = await inspector.takeInventory();
      Object.assign(stop, { taken: inventory, failure: undefined });
      this.shown.flush();
      return inventory;
    } catch (error) {
      Object.assign(stop, { taken: undefined, failure: (error as Error).message });
      throw error;
    }
  }

  private changed(): void {
    clearTimeout(this.timer);
    const stop = this.program?.stop;
    if (stop && !stop.hasSettled) {
      this.timer = setTimeout(() => {
        stop.hasSettled = true;
        this.listeners.fire();
      }, SETTLE_MILLISECONDS);
    }
    this.listeners.fire();
  }
}
