import type { DebugProtocol } from "@vscode/debugprotocol";
import * as vscode from "vscode";
import { UserError, type Launch } from "../../model/launch";
import { DebugSession } from "../../session/debugSession";
import { Recorder } from "../../session/recorder";
import { DEBUG_TYPE } from "../ids";
import type { MemoryBreakpointList } from "./memoryBreakpoints";
import type { ShownRecording } from "../shownRecording";

export interface LiveSession {
  editorSession: vscode.DebugSession;
  session: DebugSession;
  recorder: Recorder;
}

/** Runs the debug adapter inside the extension, and shows the recording of the session that has the focus. */
export class DebugSessions {
  private readonly live = new Map<string, LiveSession>();
  private readonly ending = new Set<Promise<void>>();
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly distDir: string,
    private readonly shown: ShownRecording,
    private readonly breakpoints: MemoryBreakpointList,
    private readonly onStart: () => void,
  ) {
    this.subscriptions = vscode.Disposable.from(
      vscode.debug.registerDebugAdapterDescriptorFactory(DEBUG_TYPE, {
        createDebugAdapterDescriptor: (session) => new vscode.DebugAdapterInlineImplementation(this.start(session)),
      }),
      vscode.debug.onDidChangeActiveStackItem(() => {
        const paused = this.paused();
        if (paused) shown.follow(paused.recorder);
      }),
    );
  }

  /** The Memstep session at whose stop the editor stands. */
  paused(): LiveSession | undefined {
    const item = vscode.debug.activeStackItem;
    return item instanceof vscode.DebugStackFrame ? this.live.get(item.session.id) : undefined;
  }

  requirePaused(): DebugSession {
    const paused = this.paused();
    if (!paused) throw new UserError("This needs a paused Memstep debug session. Debug a file, and pause it.");
    return paused.session;
  }

  /** The session whose recording is shown, running or paused. */
  shownSession(): LiveSession | undefined {
    return [...this.live.values()].find(({ recorder }) => this.shown.follows(recorder));
  }

  /** Resolves when every debugged program has ended. */
  async close(): Promise<void> {
    this.subscriptions.dispose();
    for (const live of this.live.values()) this.end(live);
    await Promise.all(this.ending);
  }

  private start(editorSession: vscode.DebugSession): vscode.DebugAdapter {
    const messages = new vscode.EventEmitter<vscode.DebugProtocolMessage>();
    const recorder = new Recorder();
    const session = new DebugSession({ distDir: this.distDir, recorder, send: (message) => messages.fire(message) });
    const live = { editorSession, session, recorder };
    this.live.set(editorSession.id, live);
    this.shown.follow(recorder);
    this.onStart();
    return {
      onDidSendMessage: messages.event,
      handleMessage: (message) =>
        session.handleMessage(this.withBreakpoints(session, message as DebugProtocol.Request)),
      dispose: () => this.end(live),
    };
  }

  // Added here and not to the configuration, which a restart would reuse with the breakpoints of that time.
  private withBreakpoints(session: DebugSession, message: DebugProtocol.Request): DebugProtocol.Request {
    if (message.type !== "request" || message.command !== "launch") return message;
    const launch = message.arguments as Launch;
    const memoryBreakpoints = this.breakpoints.adopt(session, launch.memoryBreakpoints);
    return { ...message, arguments: { ...launch, memoryBreakpoints } };
  }

  private end(live: LiveSession): void {
    this.breakpoints.release(live.session);
    // A restart keeps the session's id, so the id may already belong to the next run.
    if (this.live.get(live.editorSession.id) === live) this.live.delete(live.editorSession.id);
    const ending = live.session.dispose().finally(() => this.ending.delete(ending));
    this.ending.add(ending);
  }
}
