// Says whether Memstep can measure here, by recording a small program with the user's interpreter.
import { join } from "node:path";
import { formatBytes } from "../analysis/sizes";
import type { Launch } from "../model/launch";
import type { DeviceInfo, Recording } from "../model/recording";
import { UserError } from "../model/userError";
import { findOnPath } from "./launch/interpreter";
import { atMost } from "./launch/processes";
import { resolveLaunch } from "./launch/resolveLaunch";
import { Recorder } from "./recorder";
import { recordRun } from "./recordRun";

const TEST_BYTES = 2 ** 20;
const PATIENCE_MS = 180_000;
const OTHER_FRAMEWORK = /^(jax|mlx|tensorflow) /;
const MARKS = { ok: "✓", note: "!", missing: "✗" };

export interface SetupCheck {
  subject: "Interpreter" | "Debugger" | "Framework" | "Devices" | "Measuring";
  /** With a `note` Memstep works, and shows less. With something `missing` it does not. */
  status: keyof typeof MARKS;
  /** What was found, and then what to do about it. */
  found: string;
}

/** What check_setup.py prints, as far as it came. */
interface Facts {
  python?: string;
  libraries?: string[];
  debugger?: string;
  debuggerError?: string;
  torch?: string;
  torchError?: string;
  toolkit?: string | null;
  hidesDevices?: boolean;
  devices?: DeviceInfo[];
  allocator?: string;
}

const check = (subject: SetupCheck["subject"], status: SetupCheck["status"], found: string) => ({
  subject,
  status,
  found,
});

function debuggerCheck(facts: Facts, failure: string): SetupCheck {
  if (facts.debugger) return check("Debugger", "ok", `debugpy ${facts.debugger}, which comes with Memstep`);
  return check(
    "Debugger",
    "missing",
    `Memstep's debugpy does not load (${facts.debuggerError ?? failure}). Install Memstep again.`,
  );
}

function frameworkCheck(
  { torch, torchError, toolkit, libraries = [] }: Facts,
  python: string,
  failure: string,
): SetupCheck {
  const others = libraries.length ? `; also ${libraries.join(", ")}` : "";
  if (torch) return check("Framework", "ok", `PyTorch ${torch}${toolkit ? ` with ${toolkit}` : ""}${others}`);
  const isAbsent = torchError?.endsWith("No module named 'torch'");
  if (isAbsent && libraries.some((library) => OTHER_FRAMEWORK.test(library))) {
    return check(
      "Framework",
      "note",
      `${libraries.join(", ")}, and no PyTorch, which is the only one that this check tries`,
    );
  }
  const problem = isAbsent
    ? `PyTorch is not installed${others}. Choose the interpreter that runs your program, or run: ${python} -m pip install torch`
    : `PyTorch does not import (${torchError ?? failure}). Install it again, or choose another interpreter.`;
  return check("Framework", "missing", problem);
}

function deviceChecks(facts: Facts, hasDriverTool: boolean, failure: string): SetupCheck[] {
  const { devices, toolkit, allocator } = facts;
  if (!devices || facts.torchError)
    return [check("Devices", "missing", `PyTorch cannot use them (${facts.torchError ?? failure}). Check the driver.`)];
  const checks = devices.map(({ device, name, capacityBytes }) =>
    check("Devices", "ok", `${device}: ${name}${capacityBytes ? `, ${formatBytes(capacityBytes)}` : ""}`),
  );
  if (!devices.length) {
    const why = !toolkit
      ? "this PyTorch is built for the CPU"
      : facts.hidesDevices
        ? "CUDA_VISIBLE_DEVICES hides every GPU"
        : "PyTorch finds no GPU or no driver";
    checks.push(
      check("Devices", toolkit || hasDriverTool ? "note" : "ok", `cpu alone: ${why}. Memstep measures CPU tensors.`),
    );
  }
  if (allocator && allocator !== "native") {
    checks.push(
      check(
        "Devices",
        "note",
        `The allocator ${allocator} keeps no history, so peaks within a line and the origins of blocks are unknown.`,
      ),
    );
  }
  if (allocator && !hasDriverTool) {
    checks.push(
      check(
        "Devices",
        "note",
        "nvidia-smi is not on PATH. Without it or NVML, other processes' memory cannot be named.",
      ),
    );
  }
  return checks;
}

function measuringChecks({ devices = [] }: Facts, { lineTotals, notices }: Recording): SetupCheck[] {
  const checks = ["cpu", ...devices.slice(0, 1).map(({ device }) => device)].map((device) => {
    const isExact = [...lineTotals.values()].some((line) => line.device === device && line.ownBytes === TEST_BYTES);
    const tensor = `tensor of ${formatBytes(TEST_BYTES)} on ${device}`;
    if (isExact) return check("Measuring", "ok", `A ${tensor} was measured to the byte`);
    const status = device === "cpu" && devices.length ? "note" : "missing";
    return check("Measuring", status, `A ${tensor} was not measured. Memstep may not know this build of PyTorch.`);
  });
  return [...checks, ...notices.map((notice) => check("Measuring", "note", notice))];
}

/** Of `launch`, only what chooses the interpreter and its environment counts. It takes as long as importing PyTorch. */
export async function checkSetup({
  distDir,
  launch: given,
}: {
  distDir: string;
  launch: Launch;
}): Promise<SetupCheck[]> {
  const { python, cwd, env, envFile } = given;
  const args = [join(distDir, "debugpy"), String(TEST_BYTES)];
  const launch = { python, cwd, env, envFile, program: join(distDir, "check_setup.py"), args };
  const recorder = new Recorder();
  let output = "";
  try {
    const resolved = await resolveLaunch(launch);
    const program = await recordRun({ distDir, launch, recorder, output: (text) => (output += text) });
    await atMost(PATIENCE_MS, program.exited);
    await program.end();
    const lines = output.split(/\r?\n/).filter(Boolean);
    const told = lines.flatMap((line) => /^memstep-facts (.*\})$/.exec(line)?.[1] ?? []);
    const facts = Object.assign({}, ...told.map((json) => JSON.parse(json) as Facts)) as Facts;
    const { code, signal } = await program.exited;
    const failure =
      lines.findLast((line) => !line.startsWith("memstep-facts")) ?? `Python ended with ${signal ?? `code ${code}`}`;
    const [interpreter] = resolved.python;
    if (!facts.python)
      throw new UserError(`${interpreter} does not start (${failure}). Repair its environment, or choose another.`);
    const hasDriverTool = findOnPath("nvidia-smi", resolved.env) !== undefined;
    return [
      check("Interpreter", "ok", `Python ${facts.python} at ${interpreter}`),
      debuggerCheck(facts, failure),
      frameworkCheck(facts, interpreter, failure),
      ...(facts.torch
        ? [...deviceChecks(facts, hasDriverTool, failure), ...measuringChecks(facts, recorder.recording)]
        : []),
    ];
  } catch (error) {
    if (error instanceof UserError) return [check("Interpreter", "missing", error.message)];
    throw error;
  }
}

export function setupText(
  checks: SetupCheck[],
  paint = (_status: SetupCheck["status"], mark: string): string => mark,
): string {
  return checks
    .map(({ subject, status, found }) => `${paint(status, MARKS[status])} ${subject.padEnd(11)}  ${found}`)
    .join("\n");
}
