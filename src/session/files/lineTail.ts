import { closeSync, openSync, readSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";

export const MAX_LINE_LENGTH = 64 << 20;
// Small enough that its text is no large object to the garbage collector.
const buffer = Buffer.alloc(1 << 16);

/** Reads the whole lines that have been added to a file, in constant memory. An overlong line is cut short. */
export class LineTail {
  offset = 0;
  /** What follows the last line feed. */
  partial = "";
  private readonly decoder = new StringDecoder("utf8");

  constructor(private readonly file: string) {}

  *read(): Generator<string> {
    const descriptor = openSync(this.file, "r");
    try {
      for (let count; (count = readSync(descriptor, buffer, 0, buffer.length, this.offset)) > 0;) {
        this.offset += count;
        const [rest = "", ...lines] = this.decoder.write(buffer.subarray(0, count)).split("\n");
        if (this.partial.length < MAX_LINE_LENGTH) this.partial += rest;
        for (const next of lines) {
          const line = this.partial;
          this.partial = next;
          yield line;
        }
      }
    } finally {
      closeSync(descriptor);
    }
  }
}
