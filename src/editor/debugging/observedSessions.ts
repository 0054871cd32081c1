import type { DebugProtocol } from "@vscode/debugprotocol";
import * as vscode from "vscode";
import { latePythonSampler } from "../../samplers/python";
import { isPythonAdapter, samplerFor } from "../../samplers/registry";
import { ObservedSession } from "../../session/debugging/observedSession";
import { lateInspector } from "../../session/probeInspector";
import { Recorder } from "../../session/recorder";
import { DEBUG_TYPE } from "../ids";
import { labelText } from "../plainText";
import { setting } from "../settings";
import { cellDocument } from "../source/documentLines";
import { revealOutOfMemory, type SessionServices } from "./debugSessions";
import { stopWatcher } from "./stopWatcher";

/** Gives hints in debug sessions that Memstep did not start, once the user has turned that on. */
export class ObservedSessions implements vscode.DebugAdapterTrackerFactory, vscode.Disposable {
  private readonly recorders = new WeakMap<vscode.DebugSession, Recorder>();
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly services: SessionServices) {
    this.subscriptions = vscode.Disposable.from(
      vscode.debug.registerDebugAdapterTrackerFactory("*", this),
      vscode.debug.onDidChangeActiveStackItem((item) => {
        const recorder = item instanceof vscode.DebugStackFrame && this.recorders.get(item.session);
        if (recorder) services.shown.follow(recorder);
      }),
    );
  }

  createDebugAdapterTracker(session: vscode.DebugSession): vscode.DebugAdapterTracker | undefined {
    const { type, configuration, workspaceFolder } = session;
    const ignored = [DEBUG_TYPE, ...setting("memstep.otherSessions.ignoredTypes", workspaceFolder)];
    const isWanted = setting("memstep.otherSessions.enabled", workspaceFolder) && !ignored.includes(type);
    if (!isWanted || configuration.noDebug || !vscode.workspace.isTrusted) return undefined;
    try {
      return this.observe(session);
    } catch (error) {
      void vscode.window.showWarningMessage(labelText(`Memstep: ${(error as Error).message}`));
      return undefined;
    }
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private observe(session: vscode.DebugSession): vscode.DebugAdapterTracker {
    const { distDir, shown, panel, inspection } = this.services;
    const { type, name, configuration, workspaceFolder } = session;
    const recorder = new Recorder();
    const observed = new ObservedSession({
      program: typeof configuration.program === "string" ? configuration.program : name,
      sampler: samplerFor(type, {
        runtimes: setting("memstep.runtimes", workspaceFolder),
        python: () => latePythonSampler(distDir),
      }),
      recorder,
      request: (command, args) => session.customRequest(command, args).then(withPlainPaths),
      textOf: (path) => cellDocument(path)?.getText(),
    });
    revealOutOfMemory(recorder, this.services);
    const evaluate = (expression: string) => observed.evaluate(expression);
    const program = isPythonAdapter(type) ? inspection.add(recorder, lateInspector(distDir, evaluate, recorder)) : null;
    const watch = program && stopWatcher(program);
    const end = () => {
      observed.end();
      program?.dispose();
    };
    return {
      onWillReceiveMessage(message: DebugProtocol.ProtocolMessage) {
        observed.toAdapter(message);
        watch?.(message);
      },
      onDidSendMessage: (message: DebugProtocol.ProtocolMessage) => {
        observed.fromAdapter(message);
        // A session that never stops has nothing to show, and leaves the last run's hints alone.
        if (observed.isStopped && this.recorders.get(session) !== recorder) {
          this.recorders.set(session, recorder);
          shown.follow(recorder);
          panel.showForNewRun();
        }
        watch?.(message);
      },
      onWillStopSession: end,
      onExit: end,
    };
  }
}

/** In a remote window, an answer comes by way of the user's machine, which turns the paths of frames into URIs. */
function withPlainPaths(body: unknown): unknown {
  for (const { source } of (body as Partial<DebugProtocol.StackTraceResponse["body"]> | undefined)?.stackFrames ?? []) {
    if (source?.path?.startsWith("vscode-remote:")) source.path = vscode.Uri.parse(source.path).fsPath;
  }
  return body;
}
