// The editor runs a preLaunchTask only before a debug session. So an empty session is started, which keeps all that the
// editor does for such a task: dependencies, background tasks, problem matchers, and the question after a failure.
import type { DebugProtocol } from "@vscode/debugprotocol";
import * as vscode from "vscode";
import { Requester } from "../../debug/requester";
import { DEBUG_TYPE } from "../ids";
import type { RunTarget } from "./runTargets";

const TASK_ONLY = "__memstepTaskOnly";

/** False when the task failed and the user chose not to go on. */
export async function runPreLaunchTask({ folder, configuration }: RunTarget): Promise<boolean> {
  const { name, python } = configuration;
  const preLaunchTask: unknown = configuration.preLaunchTask;
  if (!preLaunchTask) return true;
  return vscode.debug.startDebugging(
    folder,
    { type: DEBUG_TYPE, request: "launch", name, python, preLaunchTask, [TASK_ONLY]: true },
    { noDebug: true, suppressDebugStatusbar: true, suppressDebugToolbar: true, suppressDebugView: true },
  );
}

/** The adapter for such a session, which ends it at once. Undefined for any other session. */
export function taskOnlyAdapter({ configuration }: vscode.DebugSession): vscode.DebugAdapter | undefined {
  if (!configuration[TASK_ONLY]) return undefined;
  const messages = new vscode.EventEmitter<vscode.DebugProtocolMessage>();
  const editor = new Requester((message) => messages.fire(message));
  return {
    onDidSendMessage: messages.event,
    handleMessage(message) {
      const { seq, command } = message as DebugProtocol.Request;
      editor.send({ type: "response", request_seq: seq, command, success: true, body: {} });
      if (command === "launch") editor.send({ type: "event", event: "terminated" });
    },
    dispose: () => messages.dispose(),
  };
}
