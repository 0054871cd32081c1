// Reads the plain data in a Python pickle of protocol 2 to 5. Whatever names a class or a function is refused, so
// there is nothing that could run.
import { getHeapStatistics } from "node:v8";
import { OP } from "./pickleOpcodes";

/** Its message completes a sentence that starts with the file's name. */
export class PickleError extends Error {}

const NAMES_CODE = new Set(Buffer.from("ciobRPQ\x81\x82\x83\x84\x92\x93", "latin1"));
// Python writes items in batches of 1,000, so only nesting makes a stack deep.
const MAX_STACK = 1 << 20;
const MAX_ITEMS = 50_000_000;
const OPCODES_BETWEEN_HEAP_CHECKS = 1 << 18;
const USABLE_HEAP_SHARE = 0.7;

type Dict = Record<string, unknown>;

export function isDict(value: unknown): value is Dict {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const tooLarge = () =>
  new PickleError("holds more objects than fit in memory. Record its history with a lower max_entries.");

class Unpickler {
  private at = 0;
  private readonly stack: unknown[] = [];
  private readonly marks: number[] = [];
  private readonly memo: unknown[] = [];

  constructor(private readonly bytes: Buffer) {}

  read(): unknown {
    for (let count = 1; ; count++) {
      const opcode = this.bytes[this.skip(1)] ?? 0;
      if (opcode === OP.stop) return this.pop();
      this.run(opcode);
      if (count % OPCODES_BETWEEN_HEAP_CHECKS === 0) this.checkRoom();
    }
  }

  private run(opcode: number): unknown {
    const { stack } = this;
    switch (opcode) {
      case OP.get1:
        return this.recall(this.unsigned(1));
      case OP.get4:
        return this.recall(this.unsigned(4));
      case OP.memoize:
        return this.remember(this.memo.length);
      case OP.put1:
        return this.remember(this.unsigned(1));
      case OP.put4:
        return this.remember(this.unsigned(4));
      case OP.mark:
        return this.marks.push(stack.length);
      case OP.emptyDict:
        return stack.push({});
      case OP.emptyList:
      case OP.emptyTuple:
      case OP.emptySet:
        return stack.push([]);
      case OP.setItem:
        return this.setItems(stack.length - 2);
      case OP.setItems:
        return this.setItems(this.popMark());
      case OP.append:
        return this.append(stack.length - 1);
      case OP.appends:
      case OP.addItems:
        return this.append(this.popMark());
      case OP.tuple:
      case OP.frozenSet:
        return stack.push(stack.splice(this.popMark()));
      case OP.tuple1:
      case OP.tuple2:
      case OP.tuple3:
        return stack.push(stack.splice(OP.tuple1 - opcode - 1));
      case OP.unsigned1:
        return stack.push(this.unsigned(1));
      case OP.unsigned2:
        return stack.push(this.unsigned(2));
      case OP.signed4:
        return stack.push(this.bytes.readInt32LE(this.skip(4)));
      case OP.long1:
        return stack.push(this.signed(this.unsigned(1)));
      case OP.float:
        return stack.push(this.bytes.readDoubleBE(this.skip(8)));
      case OP.text1:
      case OP.bytes1:
        return stack.push(this.text(this.unsigned(1)));
      case OP.text4:
      case OP.bytes4:
        return stack.push(this.text(this.unsigned(4)));
      case OP.none:
        return stack.push(null);
      case OP.true:
      case OP.false:
        return stack.push(opcode === OP.true);
      case OP.protocol:
        if (this.unsigned(1) > 5)
          throw new PickleError("has a pickle protocol above 5, which is the latest that Memstep reads.");
        return;
      case OP.frame:
        return this.skip(8);
      default:
        if (!NAMES_CODE.has(opcode)) throw this.damaged();
        throw new PickleError("names Python code to run, which a memory snapshot never does. Nothing was run.");
    }
  }

  private damaged(): PickleError {
    return new PickleError(`is damaged near byte ${this.at}. Copy it again, or take a new snapshot.`);
  }

  private checkRoom(): void {
    if (this.stack.length > MAX_STACK || this.marks.length > MAX_STACK) throw this.damaged();
    const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
    if (this.memo.length > MAX_ITEMS || used > limit * USABLE_HEAP_SHARE) throw tooLarge();
  }

  /** Returns where the skipped bytes start. */
  private skip(count: number): number {
    this.at += count;
    if (this.at > this.bytes.length) throw new PickleError("is cut off. Copy it again, or take a new snapshot.");
    return this.at - count;
  }

  private unsigned(size: number): number {
    const start = this.skip(size);
    return size === 1 ? (this.bytes[start] ?? 0) : this.bytes.readUIntLE(start, size);
  }

  private signed(size: number): number {
    const start = this.skip(size);
    let value = size && this.bytes.readInt8(start + size - 1);
    for (let index = start + size - 2; index >= start; index--) value = value * 256 + (this.bytes[index] ?? 0);
    return value;
  }

  private text(size: number): string {
    const start = this.skip(size);
    if (size > MAX_ITEMS) throw tooLarge();
    return this.bytes.toString("utf8", start, start + size);
  }

  private pop(): unknown {
    if (!this.stack.length) throw this.damaged();
    return this.stack.pop();
  }

  private popMark(): number {
    const mark = this.marks.pop();
    if (mark === undefined || mark > this.stack.length) throw this.damaged();
    return mark;
  }

  private remember(index: number): void {
    if (index > this.memo.length + 1) throw this.damaged();
    this.memo[index] = this.stack.at(-1);
  }

  private recall(index: number): void {
    const value = this.memo[index];
    if (value === undefined) throw this.damaged();
    this.stack.push(value);
  }

  private append(from: number): void {
    const { stack } = this;
    const list = stack[from - 1];
    if (!Array.isArray(list)) throw this.damaged();
    if (list.length > MAX_ITEMS) throw tooLarge();
    for (let index = from; index < stack.length; index++) list.push(stack[index]);
    stack.length = from;
  }

  private setItems(from: number): void {
    const { stack } = this;
    const dict = stack[from - 1];
    if (!isDict(dict)) throw this.damaged();
    for (let index = from; index < stack.length; index += 2) {
      const key = stack[index];
      // Only a snapshot's own kind of key is kept, so that none can stand in for what every object inherits.
      if (typeof key === "string" && !(key in Object.prototype)) dict[key] = stack[index + 1];
    }
    stack.length = from;
  }
}

/** Dictionaries become objects, and tuples and sets arrays. What the pickle shares stays shared, and may be cyclic. */
export function readPickle(bytes: Uint8Array): unknown {
  return new Unpickler(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)).read();
}
