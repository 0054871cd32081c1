// Node does not say who sent a signal. A shell in Memstep's process group shows whether the whole group got it.
import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";

// It names each signal that it gets, and answers each line of input with an empty line. A trap may cut `read` short.
const SCRIPT = `
for name; do trap "trapped=1; echo $name" "\${name#SIG}"; done
while :; do
  trapped=
  if read -r _; then echo; elif [ -z "$trapped" ]; then exit; fi
done`;

/** Signals cannot be counted: two in quick succession may reach one process as two, and another as one. */
const SAME_SIGNAL_MS = 250;

export class GroupWitness {
  private readonly shell;
  /** When each signal was last reported. */
  private readonly witnessed = new Map<string, number>();
  private readonly questions: (() => void)[] = [];
  private isGone = false;

  private constructor(names: NodeJS.Signals[]) {
    this.shell = spawn("/bin/sh", ["-c", SCRIPT, "memstep-witness", ...names], {
      cwd: "/",
      stdio: ["pipe", "pipe", "ignore"],
    });
    createInterface(this.shell.stdout).on("line", (line) =>
      line ? this.witnessed.set(line, performance.now()) : this.questions.shift()?.(),
    );
    // Without it, every signal is passed on.
    const leave = () => {
      this.isGone = true;
      for (const answer of this.questions.splice(0)) answer();
    };
    this.shell.on("error", leave).on("close", leave).stdin.on("error", leave);
  }

  /** Resolves once it listens. It ends when Memstep does. */
  static async start(names: NodeJS.Signals[]): Promise<GroupWitness> {
    const witness = new GroupWitness(names);
    await witness.catchUp();
    const { shell } = witness;
    for (const each of [shell, shell.stdin as Socket, shell.stdout as Socket]) each.unref();
    return witness;
  }

  /** Whether a signal that Memstep has just got went to its whole group. */
  async sawToo(name: NodeJS.Signals): Promise<boolean> {
    const gotAt = performance.now();
    await this.catchUp();
    return (this.witnessed.get(name) ?? -Infinity) > gotAt - SAME_SIGNAL_MS;
  }

  private async catchUp(): Promise<void> {
    if (this.isGone) return;
    await new Promise<void>((answer) => {
      this.questions.push(answer);
      this.shell.stdin.write("\n");
    });
  }
}
