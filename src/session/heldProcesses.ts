import type { ProbeRecord } from "../model/probeRecords";
import { wasCutShort } from "../model/scanEvidence";
import { until } from "./launch/processes";
import type { ProcessTree } from "./launch/processTree";

/** Longer than a rank waits for the others. */
const PATIENCE_MS = 25_000;

/** Follows the processes of a scan that ends by a kill. Each holds still between two iterations when its scan is over. */
export class HeldProcesses {
  /** Resolves when one is held, and the others have fallen silent: they may be waiting for it. */
  readonly stalled: Promise<void>;
  private stall = (): void => undefined;
  private silence: NodeJS.Timeout | undefined;
  private readonly held = new Set<number>();
  private readonly cutShort = new Map<number, { preparing: boolean }>();

  constructor() {
    this.stalled = new Promise((resolve) => (this.stall = resolve));
  }

  get isAnyCutShort(): boolean {
    return this.cutShort.size > 0;
  }

  onRecord(record: ProbeRecord, pid: number): void {
    if (record.type === "evidence" && wasCutShort(record)) this.cutShort.set(pid, { preparing: record.preparing });
    if (record.type === "held") this.held.add(pid);
    clearTimeout(this.silence);
    if (this.held.size) this.silence = setTimeout(this.stall, PATIENCE_MS).unref();
  }

  /** Resolves when each process whose scan was cut short is held or gone, or patience runs out. */
  async allHeld(tree: ProcessTree): Promise<void> {
    await until(PATIENCE_MS, () => {
      const alive = tree.members().map(({ pid }) => pid);
      const isGone = (pid: number) => tree.canBeListed && !alive.includes(pid);
      // A worker that only prepares data goes on for as long as one that trains may need it.
      return [...this.cutShort].every(
        ([pid, { preparing }]) => this.held.has(pid) || isGone(pid) || (preparing && this.held.size > 0),
      );
    });
  }
}
