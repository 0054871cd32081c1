// Any program, through the figure that NVIDIA's driver keeps for each process. Nothing is evaluated in the program.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { notice, type Level, type Sampler, type StopReadings } from "./sampler";

const MIB = 2 ** 20;
const TIMEOUT_MS = 10_000;

const WHAT_IT_IS =
  "These are the driver's figures for the whole process, in whole MiB. They include its context and whatever an allocator has cached. GPUs are numbered as nvidia-smi numbers them.";
const NO_PROCESS =
  "The debug adapter did not name the program's process, so the driver cannot be asked about it. Define a runtime with an expression instead.";
const NOT_INSTALLED = "nvidia-smi was not found on PATH, so there is no figure for GPU memory.";
const NOT_COUNTED =
  "The driver does not count memory by process here, as on Windows and under WSL, so there is no figure for GPU memory.";
const NOT_LISTED =
  "Stops at which the driver does not list the program have no figure. It has not used a GPU yet, or it runs in a container, where the driver knows it by another process id.";

async function query(fields: string): Promise<string[][]> {
  const { stdout } = await promisify(execFile)("nvidia-smi", [fields, "--format=csv,noheader,nounits"], {
    timeout: TIMEOUT_MS,
    killSignal: "SIGKILL",
    windowsHide: true,
  });
  return stdout.split(/\r?\n/).map((row) => row.split(",").map((cell) => cell.trim()));
}

function whyItFailed(error: { code?: unknown; killed?: boolean; stdout?: string; stderr?: string }): string {
  if (error.code === "ENOENT") return NOT_INSTALLED;
  const said = `${error.stdout ?? ""}${error.stderr ?? ""}`.trim().split("\n")[0];
  const cause = error.killed ? `It gave no answer in ${TIMEOUT_MS / 1000} s.` : said || `(${String(error.code)})`;
  return `nvidia-smi failed. ${cause}`;
}

export function driverSampler(): Sampler {
  let indexes: Map<string | undefined, string | undefined> | undefined;
  /** The GPUs on which the process has been listed. When it no longer is, it holds nothing there. */
  const used = new Set<string>();
  const without = (reason: string): StopReadings => ({ devices: [], entries: [notice(reason)] });

  async function read(pid: number): Promise<StopReadings> {
    indexes ??= new Map((await query("--query-gpu=uuid,index")).map(([uuid, index]) => [uuid, index]));
    const rows = (await query("--query-compute-apps=pid,gpu_uuid,used_memory")).filter(([id]) => id === String(pid));
    if (rows.some(([, , size = ""]) => !/^\d+$/.test(size))) return without(NOT_COUNTED);
    for (const [, uuid = ""] of rows) used.add(uuid);
    if (used.size === 0) return without(NOT_LISTED);
    const devices = [...used].map((uuid): Level => {
      const mebibytes = rows.reduce((sum, [, gpu, size]) => sum + (gpu === uuid ? Number(size) : 0), 0);
      return { device: `gpu:${indexes?.get(uuid) ?? uuid}`, allocatedBytes: mebibytes * MIB, beganEmpty: true };
    });
    return { devices, growth: { garbage: "excluded" }, entries: [notice(WHAT_IT_IS)] };
  }

  return {
    async sample(_evaluate, stop) {
      const { pid } = await stop;
      if (pid === null) return without(NO_PROCESS);
      return read(pid).catch((error: Error) => Promise.reject(new Error(whyItFailed(error as object))));
    },
  };
}
