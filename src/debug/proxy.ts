import type { DebugProtocol } from "@vscode/debugprotocol";
import type { Reading } from "../model/probeRecords";
import type { Stop } from "./attribution";
import { Requester } from "./requester";
import { AFTER_CALL, RESUMES } from "./requests";
import { StopSampling, type StopSamplingOptions } from "./stopSampling";
import { isEvent, isRequest, isResponse, type Message } from "./wire";

const SLOW_STEP_MS = 3000;
const ENDS = new Set(["disconnect", "terminate"]);

export interface ProxyOptions extends Omit<StopSamplingOptions, "request"> {
  client: Requester;
  toAdapter(message: Message): void;
  /** Sees each event before the client does, and returns false to keep it from the client. */
  onEvent(event: DebugProtocol.Event): boolean;
}

/** Stands between a client and a real debug adapter, and samples memory before it lets a `stopped` event through. */
export class SamplingProxy {
  readonly adapter: Requester;
  /** The stop at which the program stands, or null while it runs. */
  stop: Stop | null = null;
  private readonly sampling: StopSampling;
  /** What has arrived from either side during a sample. */
  private held: (() => void)[] | null = null;
  private stepping = false;
  private resumedAt = 0;
  private clientHasEvaluated = false;
  /** Steps asked for while an earlier one is under way. The adapter would drop them. */
  private readonly queuedSteps: DebugProtocol.Request[] = [];

  constructor(private readonly options: ProxyOptions) {
    this.adapter = new Requester((message) => options.toAdapter(message));
    this.sampling = new StopSampling({ ...options, request: (command, args) => this.adapter.request(command, args) });
  }

  fromClient(request: DebugProtocol.Request): void {
    if (ENDS.has(request.command)) this.forward(request);
    else this.inTurn(() => this.handleRequest(request));
  }

  fromAdapter(message: Message): void {
    if (isResponse(message)) {
      this.adapter.receive(message);
    } else if (isEvent(message)) {
      this.inTurn(() => this.handleEvent(message));
    } else if (isRequest(message)) {
      this.options.client.ask(message.command, message.arguments, (response) =>
        this.adapter.send({ ...response, request_seq: message.seq }),
      );
    }
  }

  /** Records a step that ran the program's last line. */
  programEnded(readings: Reading[]): void {
    this.options.record({ type: "sample", sample: this.sampling.attribution.exited(readings) });
  }

  /** Continues on Memstep's own account. The adapter's `continued` event tells the client. */
  resume(threadId: number): void {
    this.stop = null;
    this.sampling.attribution.resumed("continue", threadId);
    this.adapter.ask("continue", { threadId }, () => undefined);
  }

  evaluate(expression: string): Promise<string> {
    return this.sampling.evaluate(expression);
  }

  private inTurn(action: () => void): void {
    if (this.held) this.held.push(action);
    else action();
  }

  private forward(request: DebugProtocol.Request, onFailure?: () => void): void {
    this.adapter.ask(request.command, request.arguments, (response) => {
      if (!response.success) onFailure?.();
      this.inTurn(() => this.options.client.send({ ...response, request_seq: request.seq }));
    });
  }

  private handleRequest(request: DebugProtocol.Request): void {
    this.sampling.noteRequest(request);
    if (request.command === "evaluate") this.clientHasEvaluated = true;
    if (!RESUMES.has(request.command)) return this.forward(request);
    const { stop } = this;
    if (!stop) {
      if (this.stepping) this.queuedSteps.push(request);
      else this.forward(request);
      return;
    }
    this.stop = null;
    this.resumedAt = Date.now();
    this.stepping = request.command !== "continue";
    this.sampling.attribution.resumed(request.command, (request.arguments as { threadId: number }).threadId);
    this.forward(request, () => {
      this.stop = stop;
      this.endStep(false);
    });
  }

  /** Goes on with the next queued step, or answers them all without running any. */
  private endStep(goOn: boolean): void {
    if (this.stop) this.stepping = false;
    for (const request of this.queuedSteps.splice(0)) {
      if (goOn) this.handleRequest(request);
      else
        this.options.client.send({
          type: "response",
          request_seq: request.seq,
          command: request.command,
          success: true,
        });
    }
  }

  private handleEvent(event: DebugProtocol.Event): void {
    this.sampling.noteEvent(event);
    const endsCall = event.event === "stopped" && (event as DebugProtocol.StoppedEvent).body.reason === AFTER_CALL;
    if (endsCall || (event.event === "continued" && this.stop && this.options.sampler.inFrame)) {
      // A sampler's call is none of the client's business, and to sample after it would never end.
      if (this.stop && this.clientHasEvaluated) this.options.client.send(event);
      return;
    }
    if (event.event === "stopped") {
      this.clientHasEvaluated = false;
      void this.sampleThenForward(event as DebugProtocol.StoppedEvent);
      return;
    }
    if (event.event === "terminated") this.endStep(false);
    if (this.options.onEvent(event)) this.options.client.send(event);
  }

  private async sampleThenForward(event: DebugProtocol.StoppedEvent): Promise<void> {
    const held: (() => void)[] = (this.held = []);
    const sampled = await this.sampling.sample(event.body);
    if (sampled?.cause)
      Object.assign(event.body, { reason: sampled.cause.reason, description: sampled.cause.description });
    const { reason } = event.body;
    this.stop = sampled?.stop ?? null;

    this.held = null;
    // Key presses made earlier must not run past a surprise, nor pile up behind a slow line.
    const isSurprise = reason !== "step" && reason !== "breakpoint";
    if (isSurprise || Date.now() - this.resumedAt > SLOW_STEP_MS) this.endStep(false);
    if (this.options.onEvent(event)) this.options.client.send(event);
    this.endStep(true);
    for (const action of held) this.inTurn(action);
  }
}
