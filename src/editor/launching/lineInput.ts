import { createInterface, type Interface } from "node:readline";
import { PassThrough, Writable } from "node:stream";

const MAX_PROMPT_LENGTH = 1000;

/** Does for a pipe what a terminal's driver does: echoes and edits a line, sends it at Enter, and ends at Ctrl+D. */
export class LineInput {
  /** For the program's standard input. */
  readonly lines = new PassThrough();
  private readonly keys = new PassThrough();
  private readonly screen: Writable & { columns?: number };
  private readonly editor: Interface;

  constructor(echo: (text: string) => void) {
    this.screen = new Writable({
      write(chunk: Buffer, _encoding, done) {
        echo(chunk.toString());
        done();
      },
    });
    this.editor = createInterface({ input: this.keys, output: this.screen, terminal: true, prompt: "" });
    this.editor.on("line", (line) => {
      this.editor.setPrompt("");
      this.lines.write(`${line}\n`);
    });
    this.editor.on("close", () => this.lines.end());
    // Without a listener, Ctrl+Z would suspend this process.
    this.editor.on("SIGTSTP", () => undefined);
  }

  type(keys: string): void {
    if (!this.lines.writableEnded) this.keys.write(keys);
  }

  /** An edit draws its row anew, so the program's question on that row is the editor's prompt. */
  noteOutput(text: string): void {
    const row = this.editor.getPrompt() + text;
    this.editor.setPrompt(
      row.slice(Math.max(row.lastIndexOf("\n"), row.lastIndexOf("\r")) + 1).slice(-MAX_PROMPT_LENGTH),
    );
  }

  resize(columns: number): void {
    this.screen.columns = columns;
  }
}
