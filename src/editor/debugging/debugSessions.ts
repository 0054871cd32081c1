import type { DebugProtocol } from "@vscode/debugprotocol";
import * as vscode from "vscode";
import type { Launch } from "../../model/launch";
import { UserError } from "../../model/userError";
import { AdapterSession } from "../../session/debugging/adapterSession";
import { DebugSession } from "../../session/debugging/debugSession";
import { Recorder } from "../../session/recorder";
import { CONTEXTS, DEBUG_TYPE } from "../ids";
import type { Configuration } from "../launching/launchConfigurations";
import { taskOnlyAdapter } from "../launching/preLaunchTask";
import type { Panel } from "../panel/panel";
import { setContext, setting } from "../settings";
import type { ShownRecording } from "../shownRecording";
import type { Inspection } from "../tensors/inspection";
import type { MemoryBreakpointList } from "./memoryBreakpoints";
import { stopWatcher } from "./stopWatcher";

export interface LiveSession<Session = DebugSession> {
  editorSession: vscode.DebugSession;
  session: Session;
  recorder: Recorder;
}

type AnySession = LiveSession<DebugSession | AdapterSession>;

export interface SessionServices {
  distDir: string;
  shown: ShownRecording;
  panel: Panel;
  inspection: Inspection;
}

/** Runs the debug adapter inside the extension, and shows the recording of the session that has the focus. */
export class DebugSessions {
  private readonly live = new Map<string, AnySession>();
  private readonly ending = new Set<Promise<void>>();
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly services: SessionServices & { breakpoints: MemoryBreakpointList }) {
    this.subscriptions = vscode.Disposable.from(
      vscode.debug.registerDebugAdapterDescriptorFactory(DEBUG_TYPE, {
        createDebugAdapterDescriptor: (session) =>
          new vscode.DebugAdapterInlineImplementation(taskOnlyAdapter(session) ?? this.start(session)),
      }),
      vscode.debug.onDidChangeActiveDebugSession((session) =>
        setContext(CONTEXTS.otherLanguage, Boolean(session?.configuration.adapter)),
      ),
      vscode.debug.onDidChangeActiveStackItem(() => {
        const focused = this.focused();
        if (focused) services.shown.follow(focused.recorder);
      }),
    );
  }

  /** The Python session of Memstep's at whose stop the editor stands. */
  paused(): LiveSession | undefined {
    return ofPython(this.focused());
  }

  requirePaused(): DebugSession {
    const paused = this.paused();
    if (!paused)
      throw new UserError("This needs a Python program that is paused under Memstep. Debug one, and pause it.");
    return paused.session;
  }

  /** The Python session whose recording is shown, running or paused. */
  shownSession(): LiveSession | undefined {
    return ofPython([...this.live.values()].find(({ recorder }) => this.services.shown.follows(recorder)));
  }

  /** Resolves when every debugged program has ended. */
  async close(): Promise<void> {
    this.subscriptions.dispose();
    for (const live of this.live.values()) this.end(live);
    await Promise.all(this.ending);
  }

  private focused(): AnySession | undefined {
    const item = vscode.debug.activeStackItem;
    return item instanceof vscode.DebugStackFrame ? this.live.get(item.session.id) : undefined;
  }

  private start(editorSession: vscode.DebugSession): vscode.DebugAdapter {
    const { distDir, shown, panel, inspection } = this.services;
    const launch = editorSession.configuration as Configuration;
    const messages = new vscode.EventEmitter<DebugProtocol.ProtocolMessage>();
    const recorder = new Recorder(launch.args);
    const common = { recorder, send: (message: DebugProtocol.ProtocolMessage) => messages.fire(message) };
    const session = launch.adapter
      ? new AdapterSession({ ...common, launch, runtimes: setting("memstep.runtimes", editorSession.workspaceFolder) })
      : new DebugSession({ ...common, distDir });
    const live = { editorSession, session, recorder };
    this.live.set(editorSession.id, live);
    const program = session instanceof DebugSession ? inspection.add(recorder, session) : undefined;
    const watch = program && stopWatcher(program);
    if (watch) messages.event(watch);
    revealOutOfMemory(recorder, this.services);
    shown.follow(recorder);
    panel.showForNewRun();
    return {
      onDidSendMessage: messages.event,
      handleMessage: (message: DebugProtocol.Request) => {
        watch?.(message);
        session.handleMessage(session instanceof DebugSession ? this.withBreakpoints(session, message) : message);
      },
      dispose: () => {
        program?.dispose();
        this.end(live);
      },
    };
  }

  // Added here and not to the configuration, which a restart would reuse with the breakpoints of that time.
  private withBreakpoints(session: DebugSession, message: DebugProtocol.Request): DebugProtocol.Request {
    if (message.type !== "request" || message.command !== "launch") return message;
    const launch = message.arguments as Launch;
    const memoryBreakpoints = this.services.breakpoints.adopt(session, launch.memoryBreakpoints);
    return { ...message, arguments: { ...launch, memoryBreakpoints } };
  }

  private end(live: AnySession): void {
    if (live.session instanceof DebugSession) this.services.breakpoints.release(live.session);
    // A restart keeps the session's id, so the id may already belong to the next run.
    if (this.live.get(live.editorSession.id) === live) this.live.delete(live.editorSession.id);
    const ending = live.session.dispose().finally(() => this.ending.delete(ending));
    this.ending.add(ending);
  }
}

function ofPython(live: AnySession | undefined): LiveSession | undefined {
  return live?.session instanceof DebugSession ? { ...live, session: live.session } : undefined;
}

/** Brings the account of an out-of-memory error into view, even where the panel does not open by itself. */
export function revealOutOfMemory(recorder: Recorder, { shown, panel }: SessionServices): void {
  recorder.onEntry(({ type }) => {
    if (type !== "outOfMemory") return;
    shown.follow(recorder);
    shown.flush();
    panel.show({ preserveFocus: true });
  });
}
