import { accessSync, constants, existsSync, lstatSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { contractJson } from "../analysis/contract";
import { UserError } from "../model/launch";
import type { Recording } from "../model/recording";
import { encodeRecording } from "../model/recordingFile";

interface Outputs {
  json?: string;
  out?: string;
}

/** Called before the program runs, so that an hour's result is not lost to a mistyped folder. */
export function checkOutputs({ json, out }: Outputs): void {
  for (const [option, file] of [
    ["--json", json],
    ["--out", out],
  ]) {
    if (file === undefined) continue;
    if (file.endsWith(".py")) throw new UserError(`${option} would overwrite ${file}. Give it a file name of its own.`);
    try {
      if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) throw new Error("a folder");
      accessSync(existsSync(file) ? file : dirname(resolve(file)), constants.W_OK);
    } catch {
      throw new UserError(`${option} cannot write ${resolve(file)}. Name a file in a folder that you can write to.`);
    }
  }
}

function writeWhole(file: string, text: string): void {
  const partial = `${file}.${process.pid}.partial`;
  try {
    // A pipe, a link or /dev/stdout must be written to, not replaced.
    if (lstatSync(file, { throwIfNoEntry: false })?.isFile() === false) return writeFileSync(file, text);
    writeFileSync(partial, text);
    renameSync(partial, file);
  } catch (error) {
    rmSync(partial, { force: true });
    throw new UserError(`${resolve(file)} could not be written: ${(error as Error).message}`);
  }
}

export function writeOutputs({ json, out }: Outputs, recording: Recording): void {
  if (json !== undefined) writeWhole(json, `${JSON.stringify(contractJson(recording), null, 2)}\n`);
  if (out !== undefined) writeWhole(out, encodeRecording(recording));
}
