import type { Launch } from "../../model/launch";
import type { Program } from "../../session/launch/program";
import { Recorder } from "../../session/recorder";
import { recordRun } from "../../session/recordRun";
import { ProgramTerminal } from "./programTerminal";

/** A program that runs without a debugger while it is recorded. */
export class RecordedProgram {
  readonly recorder: Recorder;
  running = true;
  /** Rejects when the program cannot be started. */
  readonly started: Promise<Program>;
  /** Resolves however the program ends. */
  readonly exited: Promise<void>;
  private readonly terminal = new ProgramTerminal("Memstep Run", () => void this.stop());

  constructor(distDir: string, launch: Launch) {
    this.recorder = new Recorder(launch.args);
    this.terminal.announce(launch);
    this.started = recordRun({
      distDir,
      launch,
      recorder: this.recorder,
      input: this.terminal.input,
      output: (text) => this.terminal.write(text),
    });
    this.exited = this.started
      .then(({ exited }) => exited)
      .then(
        ({ code, signal }) =>
          signal ? `The program was ended by ${signal}.` : `The program exited with code ${code}.`,
        (error: Error) => error.message,
      )
      .then((outcome) => {
        this.running = false;
        this.terminal.remark(outcome);
        const { failure } = this.recorder.recording;
        if (failure) this.terminal.explain(failure);
      });
  }

  async stop(): Promise<void> {
    // Whoever awaits `started` reports a failure to start.
    const program = await this.started.catch(() => undefined);
    await program?.end();
    await this.exited;
  }

  /** Ends the program and closes its terminal. */
  async close(): Promise<void> {
    await this.stop();
    this.terminal.dispose();
  }
}
