// How `memstep steps` is told of another language's debug adapter.
import { InvalidArgumentError, type Command } from "commander";
import { parse } from "node:path";
import type { Launch } from "../model/launch";
import { UserError } from "../model/userError";
import type { CustomRuntime } from "../samplers/custom";
import { splitWords } from "../session/launch/commandLine";

export interface AdapterOptions {
  adapter?: string[];
  adapterType?: string;
  adapterLaunch?: Record<string, unknown>;
  expression?: string;
  garbage: boolean;
}

function commandLine(text: string): string[] {
  const words = splitWords(text);
  if (!words[0]) throw new InvalidArgumentError("Give the adapter's command, such as 'gdb -i dap'.");
  return words;
}

function jsonObject(text: string): object {
  try {
    const value: unknown = JSON.parse(text);
    if (typeof value === "object" && value !== null && !Array.isArray(value)) return value;
  } catch {
    // The message below covers both.
  }
  throw new InvalidArgumentError(`Give a JSON object, such as '{"stopOnEntry": false}'.`);
}

export function addAdapterOptions(command: Command): void {
  command
    .optionsGroup("Other languages:")
    .option("--adapter <command>", "a debug adapter that speaks on standard input and output", commandLine)
    .option("--adapter-type <type>", "its debug type, such as julia or lua-local (default: the command's name)")
    .option("--adapter-launch <json>", "more attributes for its launch request", jsonObject)
    .option("--expression <code>", "the bytes in use, in the program's language")
    .option("--no-garbage", "that expression counts no garbage")
    .optionsGroup("Options:");
}

export function readAdapter(options: AdapterOptions): { adapter?: Launch["adapter"]; runtimes?: CustomRuntime[] } {
  const { adapter: command, adapterType, adapterLaunch: launch, expression, garbage } = options;
  if (!garbage && expression === undefined) throw new UserError("--no-garbage describes an --expression. Give one.");
  if (!command) {
    if ((adapterType ?? launch ?? expression) === undefined) return {};
    throw new UserError("--adapter-type, --adapter-launch and --expression need an --adapter. Give its command.");
  }
  const type = adapterType ?? parse(command[0] ?? "").name;
  return {
    adapter: { type, command, launch },
    runtimes: expression === undefined ? [] : [{ type, expression, countsGarbage: garbage }],
  };
}
