import * as vscode from "vscode";
import { UserError } from "../../model/userError";
import { followRecording } from "../../session/files/followRecording";
import { Recorder } from "../../session/recorder";
import { CONTEXTS } from "../ids";
import type { Panel } from "../panel/panel";
import { setContext } from "../settings";
import type { ShownRecording } from "../shownRecording";
import type { LaunchConfigurations } from "./launchConfigurations";
import { plainLaunch } from "./plainLaunch";
import { runPreLaunchTask } from "./preLaunchTask";
import { RecordedProgram } from "./recordedProgram";
import { pickRunTarget, type RunTarget } from "./runTargets";

export interface RunServices {
  distDir: string;
  memory: vscode.Memento;
  shown: ShownRecording;
  panel: Panel;
  configurations: LaunchConfigurations;
}

export interface Run {
  target: RunTarget;
  program: RecordedProgram;
}

/** Recordings that grow without a debugger: of one program that runs here, or of one file that another writes. */
export class Runs {
  private last: Run | undefined;
  private followed: { recorder: Recorder; stop(): void } | undefined;
  private readonly subscription: { dispose(): void };

  constructor(private readonly services: RunServices) {
    this.subscription = services.shown.onChange(() => {
      const { followed } = this;
      if (followed && (!services.shown.follows(followed.recorder) || followed.recorder.recording.ended))
        this.unfollow();
    });
  }

  /** The run whose recording is shown. */
  shown(): Run | undefined {
    return this.last && this.services.shown.follows(this.last.program.recorder) ? this.last : undefined;
  }

  async runAndRecord(): Promise<void> {
    const { distDir, memory, shown, panel, configurations } = this.services;
    this.requireIdle();
    const picked = await pickRunTarget(memory, "Memstep: run and record");
    const configuration = picked && (await configurations.resolve(picked.folder, picked.configuration));
    if (!configuration) return;
    const target = { folder: picked.folder, configuration };
    await vscode.workspace.saveAll(false);
    if (!(await runPreLaunchTask(target))) return;
    this.requireIdle();
    void this.last?.program.close();
    const program = new RecordedProgram(distDir, plainLaunch(configuration));
    this.last = { target, program };
    await program.started;
    shown.follow(program.recorder);
    panel.showForNewRun();
    this.updateContext();
    void program.exited.then(() => this.updateContext());
  }

  /** The explorer passes the file; the palette passes nothing. */
  async followFile(argument: unknown): Promise<void> {
    const uri = argument instanceof vscode.Uri ? argument : await pickRecordingFile();
    if (!uri) return;
    const recorder = new Recorder();
    const stop = followRecording(uri.fsPath, recorder);
    this.services.shown.follow(recorder, { fromFile: true });
    this.unfollow();
    this.followed = { recorder, stop };
    this.updateContext();
    this.services.panel.show();
  }

  /** Stops following the file that is shown, or else ends the program. */
  async stop(): Promise<void> {
    if (this.followed) this.unfollow();
    else await this.last?.program.stop();
  }

  /** Resolves when the program has ended. */
  async close(): Promise<void> {
    this.subscription.dispose();
    this.followed?.stop();
    await this.last?.program.close();
  }

  private unfollow(): void {
    this.followed?.stop();
    this.followed?.recorder.add({ type: "end" });
    this.followed = undefined;
    this.updateContext();
  }

  private updateContext(): void {
    setContext(CONTEXTS.recording, Boolean(this.followed ?? this.last?.program.running));
  }

  private requireIdle(): void {
    if (!this.last?.program.running) return;
    throw new UserError('A program is being recorded. Wait for it, or use "Memstep: Stop Recording".');
  }
}

async function pickRecordingFile(): Promise<vscode.Uri | undefined> {
  const filters = { "Memstep recordings": ["memstep"], "All files": ["*"] };
  const defaultUri = vscode.workspace.workspaceFolders?.[0]?.uri;
  return (await vscode.window.showOpenDialog({ title: "Memstep: follow a recording", filters, defaultUri }))?.[0];
}
