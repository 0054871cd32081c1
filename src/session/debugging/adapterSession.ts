import type { DebugProtocol } from "@vscode/debugprotocol";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { SamplingProxy } from "../../debug/proxy";
import { Requester } from "../../debug/requester";
import { isRequest, isResponse, type Message } from "../../debug/wire";
import type { AdapterLaunch, Launch } from "../../model/launch";
import { UserError } from "../../model/userError";
import type { CustomRuntime } from "../../samplers/custom";
import { isPythonAdapter, samplerFor } from "../../samplers/registry";
import { atMost, signalGroup } from "../launch/processes";
import type { Recorder } from "../recorder";
import { AdapterProcess, SHUTDOWN_MS } from "./adapterProcess";
import { StopRecorder } from "./stopRecorder";

export interface AdapterSessionOptions {
  launch: Launch & { stopOnEntry?: boolean };
  runtimes?: readonly CustomRuntime[];
  recorder: Recorder;
  send(message: DebugProtocol.ProtocolMessage): void;
}

function checkedAdapter({ adapter }: Launch): AdapterLaunch {
  const { type, command } = adapter ?? {};
  if (
    typeof type !== "string" ||
    !Array.isArray(command) ||
    !command[0] ||
    command.some((word) => typeof word !== "string")
  ) {
    throw new UserError(
      '"adapter" needs a type and a command, as in { "type": "gdb", "command": ["gdb", "-i", "dap"] }.',
    );
  }
  if (isPythonAdapter(type)) throw new UserError("Memstep brings its own debugger for Python. Leave the adapter out.");
  return { ...adapter, type, command };
}

/** The `memstep` debug adapter for another language: starts that language's adapter, and records what the proxy samples. */
export class AdapterSession {
  private readonly client: Requester;
  private readonly proxy: SamplingProxy;
  private readonly stops: StopRecorder;
  private readonly process: AdapterProcess;
  private readonly adapter: AdapterLaunch;
  private readonly launchArguments: object;
  private programPid: number | undefined;
  private isInitialized = false;
  private terminated = false;

  private disposal: Promise<void> | undefined;

  /** Throws a `UserError` for a launch that cannot work. */
  constructor(options: AdapterSessionOptions) {
    const { launch, runtimes, recorder } = options;
    this.adapter = checkedAdapter(launch);
    const sampler = samplerFor(this.adapter.type, { runtimes });
    const cwd = resolve(launch.cwd ?? "");
    if (!existsSync(cwd)) throw new UserError(`The working folder ${cwd} does not exist. Check "cwd".`);
    const program = launch.program && resolve(cwd, launch.program);
    const { args, stopOnEntry } = launch;
    this.launchArguments = { program, args, cwd, stopOnEntry, ...this.adapter.launch };

    // The program inherits the adapter's environment. Some adapters would take an "env" attribute as all of it.
    const changes = Object.entries(launch.env ?? {}).map(([name, value]) => [name, value ?? undefined] as const);
    this.process = new AdapterProcess({
      command: this.adapter.command,
      cwd,
      env: { ...process.env, ...Object.fromEntries(changes) },
      onMessage: (message) => this.proxy.fromAdapter(message),
      onErrorOutput: (text) => this.show("stderr", text),
      onEnded: (reason) => this.onAdapterEnded(reason),
    });
    this.stops = new StopRecorder(recorder, program ?? this.adapter.type);
    this.client = new Requester((message) => options.send(message));
    this.proxy = new SamplingProxy({
      sampler,
      client: this.client,
      toAdapter: (message) => this.process.send(message),
      record: (entry, growth) => (this.disposal ? undefined : this.stops.add(entry, growth)),
      onEvent: (event) => this.onEvent(event),
    });
  }

  handleMessage(protocolMessage: DebugProtocol.ProtocolMessage): void {
    const message = protocolMessage as Message;
    if (isResponse(message)) return this.client.receive(message);
    if (!isRequest(message)) return;
    const { seq, command } = message;
    if (command === "disconnect") {
      void this.dispose().then(() => this.client.send({ type: "response", request_seq: seq, command, success: true }));
    } else if (command === "initialize") {
      this.proxy.fromClient({
        ...message,
        arguments: { ...(message.arguments as object), adapterID: this.adapter.type },
      });
    } else {
      this.proxy.fromClient(command === "launch" ? { ...message, arguments: this.launchArguments } : message);
    }
  }

  /** Ends the program and the adapter. */
  dispose(): Promise<void> {
    return (this.disposal ??= this.shutDown());
  }

  private show(category: string, output: string): void {
    this.client.send({ type: "event", event: "output", body: { category, output } });
  }

  private onEvent(event: DebugProtocol.Event): boolean {
    if (event.event === "process") {
      const { systemProcessId, isLocalProcess, startMethod = "launch" } = (event as DebugProtocol.ProcessEvent).body;
      if (isLocalProcess !== false && startMethod === "launch") this.programPid = systemProcessId;
    }
    if (event.event === "initialized") this.isInitialized = true;
    if (event.event === "exited") this.programPid = undefined;
    if (event.event === "terminated") this.terminated = true;
    return true;
  }

  private endProgram(): void {
    if (this.programPid) signalGroup(this.programPid, "SIGKILL");
    this.programPid = undefined;
  }

  private onAdapterEnded(message: string): void {
    this.proxy.adapter.close(message);
    this.endProgram();
    if (this.terminated || this.disposal) return;
    // Before that, the failure of the open request says it.
    if (this.isInitialized) this.show("important", `${message}\n`);
    this.proxy.fromAdapter({ seq: 0, type: "event", event: "terminated" });
  }

  private async shutDown(): Promise<void> {
    const ask = (command: string, args: object) =>
      atMost(
        SHUTDOWN_MS,
        this.proxy.adapter.request(command, args).catch(() => null),
      );
    // Some adapters end their program only on this request.
    if (!this.terminated && !this.programPid) await ask("terminate", {});
    await ask("disconnect", { terminateDebuggee: true });
    this.endProgram();
    await this.process.close();
    this.stops.end();
  }
}
