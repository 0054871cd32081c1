import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { encodeMessage, messageDecoder, type Message } from "../../debug/wire";
import { atMost, ended, signalGroup } from "../launch/processes";

export const SHUTDOWN_MS = 2000;

export interface AdapterProcessOptions {
  command: string[];
  cwd?: string;
  env: NodeJS.ProcessEnv;
  onMessage(message: Message): void;
  onErrorOutput(text: string): void;
  /** `reason` is for a user who did not expect it. */
  onEnded(reason: string): void;
}

/** A debug adapter that speaks on its standard input and output, in a process group of its own. */
export class AdapterProcess {
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly ended: Promise<void>;

  constructor(options: AdapterProcessOptions) {
    const [name = "", ...args] = options.command;
    const { cwd, env } = options;
    const child = (this.child = spawn(name, args, { cwd, env, detached: process.platform !== "win32" }));
    let reason = "The debug adapter ended unexpectedly.";
    const decode = messageDecoder((message) => options.onMessage(message));
    child.on(
      "error",
      (error) => (reason = `The debug adapter ${name} could not be started: ${error.message}. Check its command.`),
    );
    child.stdin.on("error", () => undefined); // Its end is reported below.
    child.stderr.setEncoding("utf8").on("data", (text: string) => options.onErrorOutput(text));
    child.stdout.on("data", (chunk: Buffer) => {
      try {
        decode(chunk);
      } catch (error) {
        if (!(error instanceof SyntaxError)) throw error;
        reason = `${name} wrote something other than the Debug Adapter Protocol to its standard output.`;
        this.kill();
      }
    });
    this.ended = ended(child).then(() => {
      this.kill();
      options.onEnded(reason);
    });
  }

  send(message: Message): void {
    this.child.stdin.write(encodeMessage(message));
  }

  /** Lets it end by itself, and then ends it. */
  async close(): Promise<void> {
    this.child.stdin.end();
    await atMost(SHUTDOWN_MS, this.ended);
    if (this.child.exitCode === null && this.child.signalCode === null) this.kill();
  }

  private kill(): void {
    if (this.child.pid) signalGroup(this.child.pid, "SIGKILL");
  }
}
