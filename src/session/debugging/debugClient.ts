import type { DebugProtocol } from "@vscode/debugprotocol";
import { Requester } from "../../debug/requester";
import { isEvent, isRequest, isResponse, type Message } from "../../debug/wire";

type RunInTerminal = (args: DebugProtocol.RunInTerminalRequestArguments) => number | undefined;

/** Drives a debug adapter without an editor. */
export class DebugClient extends Requester {
  exitCode: number | undefined;
  isInitialized = false;
  private readonly unread: DebugProtocol.Event[] = [];
  private wake: (() => void) | undefined;

  constructor(
    write: (message: Message) => void,
    private readonly handlers: { runInTerminal?: RunInTerminal; onOutput?(text: string, category?: string): void } = {},
  ) {
    super(write);
  }

  fromAdapter(protocolMessage: DebugProtocol.ProtocolMessage): void {
    const message = protocolMessage as Message;
    if (isResponse(message)) {
      this.receive(message);
    } else if (isRequest(message)) {
      const processId = this.handlers.runInTerminal?.(message.arguments as DebugProtocol.RunInTerminalRequestArguments);
      const { seq, command } = message;
      this.send({ type: "response", request_seq: seq, command, success: processId !== undefined, body: { processId } });
    } else if (isEvent(message)) {
      this.onEvent(message);
    }
  }

  private onEvent(event: DebugProtocol.Event): void {
    if (event.event === "exited") this.exitCode = (event as DebugProtocol.ExitedEvent).body.exitCode;
    if (event.event === "initialized") this.isInitialized = true;
    if (event.event === "output") {
      const { output, category } = (event as DebugProtocol.OutputEvent).body;
      this.handlers.onOutput?.(output, category);
    }
    if (["initialized", "stopped", "terminated"].includes(event.event)) this.unread.push(event);
    this.wake?.();
  }

  /** The next `initialized` or `stopped` event, or null once the program has ended. */
  private async nextEvent(): Promise<DebugProtocol.Event | null> {
    while (!this.unread[0]) await new Promise<void>((resolve) => (this.wake = resolve));
    return this.unread[0].event === "terminated" ? null : (this.unread.shift() ?? null);
  }

  /** Null once the program has ended. */
  async nextStop(): Promise<DebugProtocol.StoppedEvent["body"] | null> {
    return ((await this.nextEvent()) as DebugProtocol.StoppedEvent | null)?.body ?? null;
  }

  /** Starts the program. `configure` sets breakpoints before its first line runs. */
  async launch(args: object, configure: (capabilities: DebugProtocol.Capabilities) => Promise<unknown>): Promise<void> {
    const capabilities = await this.request<DebugProtocol.InitializeResponse>("initialize", {
      adapterID: "memstep",
      pathFormat: "path",
      linesStartAt1: true,
      columnsStartAt1: true,
      supportsRunInTerminalRequest: this.handlers.runInTerminal !== undefined,
    });
    const launched = this.request("launch", args);
    const initialized = this.nextEvent();
    await Promise.race([launched.then(() => initialized), initialized]);
    // The launch's own error says more than the failure of a request after it.
    if (!(await initialized)) await launched;
    await configure(capabilities ?? {});
    await this.request("configurationDone");
    await launched;
  }

  async setBreakpoints(
    file: string,
    breakpoints: DebugProtocol.SourceBreakpoint[],
  ): Promise<DebugProtocol.Breakpoint[]> {
    const args = { source: { path: file }, breakpoints };
    return (await this.request<DebugProtocol.SetBreakpointsResponse>("setBreakpoints", args)).breakpoints;
  }
}
