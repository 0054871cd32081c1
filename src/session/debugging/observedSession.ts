import type { DebugProtocol } from "@vscode/debugprotocol";
import { AFTER_CALL, RESUMES } from "../../debug/requests";
import { StopSampling, type SendRequest } from "../../debug/stopSampling";
import { isEvent, isRequest, isResponse, type Message } from "../../debug/wire";
import type { Sampler } from "../../samplers/sampler";
import type { Recorder } from "../recorder";
import { StopRecorder } from "./stopRecorder";

export interface ObservedSessionOptions {
  /** For titles: the program's path, or the session's name. */
  program: string;
  sampler: Sampler;
  recorder: Recorder;
  request: SendRequest;
  /** The text of a source that is no file, such as a notebook's cell, by the path that the adapter reports. */
  textOf?(path: string): string | undefined;
}

/**
 * Records a debug session that Memstep did not start, from the messages that a tracker sees. A tracker cannot hold
 * back a step, so a sample counts only if it was complete before the next resume was sent. The lines around one that
 * was not become a range.
 */
export class ObservedSession {
  private readonly sampling: StopSampling;
  private readonly stops: StopRecorder;
  /** The thread at whose stop the program stands, or null while it runs. */
  private stoppedThread: number | null = null;
  /** The stop that is being sampled. */
  private pending: object | null = null;
  /** Resumes that no stop has answered. Some adapters queue them, and run on at once. */
  private resumes = 0;
  private surplusResumes = 0;
  private readonly evaluations = new Set<number>();
  /** Whether the adapter's latest word was about an evaluation, and whether it said `continued` then. */
  private justEvaluated = false;
  private mayHaveContinued = false;
  private hasEnded = false;

  constructor(private readonly options: ObservedSessionOptions) {
    const { program, sampler, recorder, request } = options;
    this.stops = new StopRecorder(recorder, program, (path) => options.textOf?.(path));
    this.sampling = new StopSampling({
      sampler,
      request,
      record: (entry, growth) => {
        this.pending = null;
        this.stops.add(entry, growth);
      },
    });
  }

  get isStopped(): boolean {
    return this.stoppedThread !== null && !this.hasEnded;
  }

  /** For a question to the stopped program, such as Python's tensor list. */
  evaluate(expression: string): Promise<string> {
    return this.sampling.evaluate(expression);
  }

  /** Takes a tracker's `onWillReceiveMessage`. */
  toAdapter(protocolMessage: unknown): void {
    const message = protocolMessage as Message;
    if (!isRequest(message) || this.hasEnded) return;
    this.sampling.noteRequest(message);
    if (message.command === "evaluate") this.evaluations.add(message.seq);
    if (!RESUMES.has(message.command) && message.command !== "restart") return;
    this.resumed(message.command, (message.arguments as { threadId?: number } | undefined)?.threadId ?? 0);
    this.resumes++;
    if (!this.options.sampler.queuesSteps) this.surplusResumes = 0;
  }

  /** Takes a tracker's `onDidSendMessage`. */
  fromAdapter(protocolMessage: unknown): void {
    const message = protocolMessage as Message;
    if (this.hasEnded) return;
    if (isResponse(message)) {
      this.justEvaluated = this.evaluations.delete(message.request_seq);
      if (RESUMES.has(message.command) && !message.success && this.resumes > 0) this.resumes--;
    } else if (isEvent(message)) {
      this.sampling.noteEvent(message);
      if (message.event === "stopped") this.stopped((message as DebugProtocol.StoppedEvent).body);
      if (message.event !== "continued" || !this.isStopped) return;
      // Another client has resumed the program, unless this is how the adapter reports an evaluation's call.
      if (this.justEvaluated || this.evaluations.size > 0) this.mayHaveContinued = true;
      else this.resumed("continue", 0);
    }
  }

  end(): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    this.pending = null;
    this.stops.end();
  }

  private resumed(command: string, threadId: number): void {
    this.dropPending();
    this.stoppedThread = null;
    this.sampling.attribution.resumed(command, threadId);
  }

  private dropPending(): void {
    if (this.pending) this.sampling.attribution.missed();
    this.pending = null;
  }

  private stopped(event: DebugProtocol.StoppedEvent["body"]): void {
    const { threadId = 0 } = event;
    const unanswered = this.resumes + this.surplusResumes;
    const isRepeat = unanswered === 0 && this.stoppedThread === threadId && !this.mayHaveContinued;
    this.mayHaveContinued = false;
    if (isRepeat || event.reason === AFTER_CALL) return;
    this.justEvaluated = false;
    this.dropPending();
    this.stoppedThread = threadId;
    this.resumes = 0;
    this.surplusResumes = Math.max(0, unanswered - 1);
    if (this.surplusResumes > 0) return this.sampling.attribution.missed();

    const pending = (this.pending = {});
    void this.sampling
      .sample(event, () => this.pending !== pending)
      .then((sampled) => this.fetchSource(sampled?.source));
  }

  /** A remote file that no path mapping covers is known only to the adapter. */
  private async fetchSource(source: DebugProtocol.Source | undefined): Promise<void> {
    const { recorder, request } = this.options;
    const { path: file, sourceReference } = source ?? {};
    if (!file || !sourceReference || recorder.recording.sources.has(file)) return;
    const answer = await Promise.resolve(request("source", { source, sourceReference })).catch(() => undefined);
    const text = (answer as { content?: string } | undefined)?.content;
    if (typeof text === "string" && !this.hasEnded) recorder.add({ type: "source", file, text });
  }
}
