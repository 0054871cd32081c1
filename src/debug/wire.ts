import type { DebugProtocol } from "@vscode/debugprotocol";

export type Message = DebugProtocol.Request | DebugProtocol.Response | DebugProtocol.Event;

export const isRequest = (message: Message): message is DebugProtocol.Request => message.type === "request";
export const isResponse = (message: Message): message is DebugProtocol.Response => message.type === "response";
export const isEvent = (message: Message): message is DebugProtocol.Event => message.type === "event";

export function encodeMessage(message: Message): string {
  const body = JSON.stringify(message);
  return `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
}

/** Returns a function that takes a stream's chunks, and calls `onMessage` with each whole message. */
export function messageDecoder(onMessage: (message: Message) => void): (chunk: Buffer) => void {
  let pending: Buffer = Buffer.alloc(0);
  return (chunk) => {
    pending = pending.length ? Buffer.concat([pending, chunk]) : chunk;
    for (let headerEnd; (headerEnd = pending.indexOf("\r\n\r\n")) >= 0;) {
      const length = Number(/Content-Length: *(\d+)/i.exec(pending.toString("latin1", 0, headerEnd))?.[1] ?? 0);
      const start = headerEnd + 4;
      if (pending.length < start + length) return;
      const body = pending.toString("utf8", start, start + length);
      pending = pending.subarray(start + length);
      if (length) onMessage(JSON.parse(body) as Message);
    }
  };
}
