import type { Readable } from "node:stream";
import * as vscode from "vscode";
import { failureHeadline } from "../../analysis/failureWording";
import { inert } from "../../formats/terminalText";
import { placeOf, type Failure } from "../../model/failure";
import type { Launch } from "../../model/launch";
import { LineInput } from "./lineInput";
import { commandLine } from "./plainLaunch";

const CONTROL_C = "\x03";
const MAX_EARLY_CHARACTERS = 1_000_000;

/** Shows a program's output, and takes its input. Ctrl+C there, or closing it, calls `onInterrupt`. */
export class ProgramTerminal implements vscode.Disposable {
  private readonly output = new vscode.EventEmitter<string>();
  private readonly typing = new LineInput((echo) => this.output.fire(echo));
  private readonly terminal: vscode.Terminal;
  /** The editor drops what is written before it has opened the terminal. */
  private early: string | null = "";

  constructor(name: string, onInterrupt: () => void) {
    const pty: vscode.Pseudoterminal = {
      onDidWrite: this.output.event,
      open: (dimensions) => {
        if (dimensions) this.typing.resize(dimensions.columns);
        this.output.fire(this.early ?? "");
        this.early = null;
      },
      close: onInterrupt,
      setDimensions: ({ columns }) => this.typing.resize(columns),
      handleInput: (keys) => (keys.includes(CONTROL_C) ? onInterrupt() : this.typing.type(keys)),
    };
    const iconPath = new vscode.ThemeIcon("graph-line");
    this.terminal = vscode.window.createTerminal({ name, pty, iconPath, isTransient: true });
    this.terminal.show(true);
  }

  get input(): Readable {
    return this.typing.lines;
  }

  write(text: string): void {
    this.typing.noteOutput(text);
    const lines = text.replace(/\r?\n/g, "\r\n");
    if (this.early === null) this.output.fire(lines);
    else this.early = (this.early + lines).slice(-MAX_EARLY_CHARACTERS);
  }

  announce(launch: Launch): void {
    const shortened = launch.program && vscode.workspace.asRelativePath(launch.program);
    this.remark(`Memstep runs ${commandLine({ ...launch, program: shortened })}`);
  }

  /** Writes a line of Memstep's own, dimmed to set it apart. */
  remark(text: string): void {
    this.write(`\x1b[2m${inert(text)}\x1b[0m\n`);
  }

  /** With the whole path, of which the terminal makes a link. */
  explain(failure: Failure): void {
    const place = placeOf(failure);
    this.write(`\x1b[${failure.kind === "interrupt" ? 33 : 31}m${inert(failureHeadline(failure))}\x1b[0m\n`);
    if (place) this.remark(`  at ${place.file}:${place.line}`);
  }

  dispose(): void {
    this.terminal.dispose();
    this.output.dispose();
  }
}
