import type { DebugProtocol } from "@vscode/debugprotocol";
import { RESUMES, runsUsersCode } from "../../debug/requests";
import { isEvent, isRequest, isResponse, type Message } from "../../debug/wire";
import type { ProgramHandle } from "../tensors/inspection";

const ENDING = ["continued", "exited", "terminated"];

/** Reads from a debug session's messages, in both directions, whether its program stands still. */
export function stopWatcher(program: ProgramHandle): (message: DebugProtocol.ProtocolMessage) => void {
  const changingRequests = new Set<number>();
  let isStopped = false;
  const set = (stopped: boolean) => {
    isStopped = stopped;
    if (stopped) program.stopped();
    else program.resumed();
  };
  return (protocolMessage) => {
    const message = protocolMessage as Message;
    if (isEvent(message)) {
      if (message.event === "stopped") set(true);
      else if (ENDING.includes(message.event)) set(false);
    } else if (isRequest(message)) {
      if (RESUMES.has(message.command)) set(false);
      else if (runsUsersCode(message)) changingRequests.add(message.seq);
    } else if (isResponse(message) && changingRequests.delete(message.request_seq) && isStopped) {
      program.stopped();
    }
  };
}
