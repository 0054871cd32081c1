// Writes plain data as a pickle of protocol 4, with only the opcodes that memory_viz's own reader knows.
import { OP } from "./pickleOpcodes";

const BATCH = 1000;

/** A Python tuple of two. */
export class Pair {
  constructor(readonly items: [Pickled, Pickled]) {}
}

/** Numbers are whole, and not negative. */
export type Pickled = string | number | boolean | Pair | Pickled[] | { [key: string]: Pickled };

export function writePickle(root: Pickled): Uint8Array {
  const bytes: number[] = [OP.protocol, 4];
  const memo = new Map<Pickled, number>();
  const unsigned = (value: number, size: number) => {
    for (let index = 0; index < size; index++) bytes.push(Math.floor(value / 256 ** index) % 256);
  };
  const remember = (value: Pickled) => {
    bytes.push(OP.memoize);
    memo.set(value, memo.size);
  };
  const container = (value: Pickled, empty: number, items: Pickled[], add: number) => {
    bytes.push(empty);
    remember(value);
    for (let start = 0; start < items.length; start += BATCH) {
      bytes.push(OP.mark);
      items.slice(start, start + BATCH).forEach(write);
      bytes.push(add);
    }
  };

  function write(value: Pickled): void {
    const known = memo.get(value);
    if (known !== undefined) {
      bytes.push(known < 256 ? OP.get1 : OP.get4);
      unsigned(known, known < 256 ? 1 : 4);
    } else if (typeof value === "boolean") bytes.push(value ? OP.true : OP.false);
    else if (typeof value === "number") {
      bytes.push(...(value < 2 ** 31 ? [OP.signed4] : [OP.long1, 7]));
      unsigned(value, value < 2 ** 31 ? 4 : 7);
    } else if (typeof value === "string") {
      const text = Buffer.from(value);
      bytes.push(OP.text4);
      unsigned(text.length, 4);
      for (const byte of text) bytes.push(byte);
      remember(value);
    } else if (value instanceof Pair) {
      value.items.forEach(write);
      bytes.push(OP.tuple2);
    } else if (Array.isArray(value)) container(value, OP.emptyList, value, OP.appends);
    else
      container(
        value,
        OP.emptyDict,
        Object.entries(value).flatMap((entry) => entry),
        OP.setItems,
      );
  }

  write(root);
  bytes.push(OP.stop);
  return Uint8Array.from(bytes);
}
