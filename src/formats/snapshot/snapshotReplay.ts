// A snapshot's history has the sizes that were asked for, but the allocator counts the blocks that it gave. Playing
// the history again by the allocator's rules recovers those, and so what `memory_allocated()` was at every moment.
import type { Place } from "../../model/place";
import type { DeviceSnapshot, TraceEvent } from "./snapshotParsing";

// From c10/cuda/CUDACachingAllocator.cpp: sizes round up to 512 bytes, and a block of over 1 MiB is handed out
// whole when splitting it would leave 1 MiB or less.
const ROUNDING_BYTES = 512;
const SMALL_BYTES = 2 ** 20;
// No device holds this many large blocks, and keeping more in order would be slow.
const MAX_EDGES = 200_000;

export interface Allocation {
  bytes: number;
  place: Place | null;
  /** The events that made and freed it: -1 when it is older than the history, and Infinity when it survives. */
  born: number;
  freed: number;
}

export interface Replay {
  allocations: Allocation[];
  /** False when a survivor's real size shows that the allocator followed other rules. */
  followedRules: boolean;
}

interface Placed extends Allocation {
  address: number;
  /** Whether `bytes` comes from a block that survives, and not from the rules. */
  isMeasured: boolean;
  requestedBytes: number;
}

/** The addresses at which a free block must end: where a large block starts, or a segment ends. */
class Edges {
  private readonly sorted: number[] = [];

  add(address: number): void {
    if (this.sorted.length < MAX_EDGES) this.sorted.splice(this.firstAbove(address), 0, address);
  }

  delete(address: number): void {
    const index = this.firstAbove(address) - 1;
    if (this.sorted[index] === address) this.sorted.splice(index, 1);
  }

  roomAt(address: number): number {
    return (this.sorted[this.firstAbove(address)] ?? Infinity) - address;
  }

  private firstAbove(address: number): number {
    let [low, high] = [0, this.sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.sorted[middle] ?? 0) <= address) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

const isFree = ({ action }: TraceEvent) => action === "free_requested" || action === "free";

/** Pairs each allocation with its release. A history that has a bound starts in the middle of the run. */
function lifetimes({ events, segments }: DeviceSnapshot): Placed[] {
  const all: Placed[] = [];
  const add = (address: number, requestedBytes: number, place: Place | null, born: number) => {
    const placed = { address, requestedBytes, bytes: 0, isMeasured: false, place, born, freed: Infinity };
    all.push(placed);
    return placed;
  };
  // A map is several times as fast with small whole numbers for keys.
  const base = segments[0]?.address ?? 0;
  const key = ({ address }: { address: number }) => (address - base) / ROUNDING_BYTES;
  const live = new Map<number, Placed | null>();
  events.forEach((event, index) => {
    if (event.action !== "alloc" && !isFree(event)) return;
    const earlier = live.get(key(event)) ?? (isFree(event) ? add(event.address, event.bytes, null, -1) : null);
    if (earlier) earlier.freed = index;
    live.set(key(event), isFree(event) ? null : add(event.address, event.bytes, event.place, index));
  });
  for (const block of segments.flatMap(({ blocks }) => blocks).filter(({ state }) => state === "allocated")) {
    const placed = live.get(key(block)) ?? add(block.address, block.requestedBytes, null, -1);
    Object.assign(placed, { bytes: block.bytes, isMeasured: true, place: block.place ?? placed.place });
    live.delete(key(block));
  }
  // Freed after the history was switched off.
  for (const placed of live.values()) if (placed) placed.freed = events.length;
  return all;
}

function edgesAtStart({ events, segments }: DeviceSnapshot, older: Placed[]): Edges {
  const ends = new Set(segments.map(({ address, bytes }) => address + bytes));
  for (const { action, address, bytes } of events.toReversed()) {
    if (action === "segment_alloc") ends.delete(address + bytes);
    else if (action === "segment_free") ends.add(address + bytes);
  }
  const edges = new Edges();
  const starts = older.filter(({ requestedBytes }) => requestedBytes > SMALL_BYTES).map(({ address }) => address);
  for (const address of [...ends, ...starts].sort((a, b) => a - b)) edges.add(address);
  return edges;
}

export function replay(device: DeviceSnapshot): Replay {
  const allocations = lifetimes(device);
  const older = allocations.filter(({ born }) => born < 0);
  const edges = edgesAtStart(device, older);
  const alwaysSplits = device.segments.some(({ isExpandable }) => isExpandable);
  let followedRules = true;
  const giveSize = (placed: Placed) => {
    const rounded = Math.ceil(placed.requestedBytes / ROUNDING_BYTES) * ROUNDING_BYTES;
    const room = rounded > SMALL_BYTES && !alwaysSplits ? edges.roomAt(placed.address) : Infinity;
    const bytes = room > rounded && room - rounded <= SMALL_BYTES ? room : rounded;
    if (!placed.isMeasured) placed.bytes = bytes;
    else if (placed.born >= 0 && placed.bytes !== bytes) followedRules = false;
  };
  older.forEach(giveSize);
  const newer = allocations.filter(({ born }) => born >= 0).values();
  for (const { action, address, bytes } of device.events) {
    if (action === "alloc") {
      giveSize(newer.next().value as Placed);
      if (bytes > SMALL_BYTES) edges.add(address);
    } else if ((action === "free_completed" || action === "free") && bytes > SMALL_BYTES) edges.delete(address);
    else if (action === "segment_alloc") edges.add(address + bytes);
    else if (action === "segment_free") edges.delete(address + bytes);
  }
  return { allocations, followedRules };
}
