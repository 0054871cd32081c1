import type { DebugProtocol } from "@vscode/debugprotocol";
import type { Message } from "./wire";

/** The asking end of a DAP connection: numbers what it sends, and matches responses to requests. */
export class Requester {
  private nextSeq = 1;
  private closedBecause: string | null = null;
  private readonly waiting = new Map<
    number,
    { command: string; onResponse: (response: DebugProtocol.Response) => void }
  >();

  constructor(private readonly write: (message: Message) => void) {}

  send(message: Omit<DebugProtocol.Response, "seq"> | Omit<DebugProtocol.Event, "seq">): void {
    this.write({ ...message, seq: this.nextSeq++ });
  }

  /** `onResponse` runs as the response arrives, so that it keeps its order among the events. */
  ask(command: string, args: unknown, onResponse: (response: DebugProtocol.Response) => void): void {
    const seq = this.nextSeq++;
    this.waiting.set(seq, { command, onResponse });
    if (this.closedBecause === null) this.write({ seq, type: "request", command, arguments: args });
    else this.close(this.closedBecause);
  }

  /** Resolves with the response's body, and rejects with a failure's message. */
  request<R extends DebugProtocol.Response = DebugProtocol.Response>(
    command: string,
    args?: object,
  ): Promise<R["body"]> {
    return new Promise((resolve, reject) =>
      this.ask(command, args ?? {}, (response) =>
        response.success
          ? resolve(response.body as R["body"])
          : reject(new Error(response.message ?? `${command} failed`)),
      ),
    );
  }

  receive(response: DebugProtocol.Response): void {
    const request = this.waiting.get(response.request_seq);
    this.waiting.delete(response.request_seq);
    request?.onResponse(response);
  }

  /** Fails every request that is open or still to come. */
  close(message: string): void {
    this.closedBecause = message;
    for (const [seq, { command }] of [...this.waiting]) {
      this.receive({ seq: 0, type: "response", request_seq: seq, command, success: false, message });
    }
  }
}
