import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { UserError } from "../model/userError";
import { resolveLaunch } from "./launch/resolveLaunch";

const PATIENCE_MS = 60_000;

/** One thing that the probe changes in a process. */
export interface Hook {
  target: string;
  modes: string[];
  versions: string;
  reason: string;
  undo: string;
}

/** Asks the probe, which installs its hooks from the same list. */
export async function listHooks(distDir: string, chosenPython: string | undefined): Promise<Hook[]> {
  const probe = join(distDir, "memstep.pyz");
  const { python, env } = await resolveLaunch({ python: chosenPython, program: probe });
  try {
    const { stdout } = await promisify(execFile)(python[0], [probe, "--hooks"], { env, timeout: PATIENCE_MS });
    return JSON.parse(stdout) as Hook[];
  } catch (error) {
    throw new UserError(`The probe did not list its hooks (${(error as Error).message.trim()}). Try another --python.`);
  }
}
