// No hang, no orphan and no lost recording, whatever is killed and whenever. It reads /proc, so it needs Linux.
import fc from "fast-check";
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { decodeEntry } from "../../src/model/recordingFile";
import { distDir, newFolder, python, writeScript } from "../support/programs";

const ROUNDS = Number(process.env.TEST_FAULT_ROUNDS ?? 200);
const SEED = Number(process.env.TEST_FAULT_SEED ?? 8);
/** debugpy waits a minute for a program that dies in its first moments, before the probe has named it. */
const PATIENCE_MS = 90_000;

const script = writeScript(
  `import subprocess, sys, time
worker = subprocess.Popen(["sleep", "600"])
while sys.argv[1] == "runs":
    time.sleep(0.01)
count = 0
while True:
    count += 1
`,
  "endless.py",
);
const FIRST_STEP = 5;

function read(file: string): string {
  try {
    return readFileSync(file, "latin1");
  } catch {
    return "";
  }
}

async function until<T>(look: () => T): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(25)) {
    const seen = look();
    if (seen || Date.now() > deadline) return seen;
  }
}

function kill(pid: number | undefined, signal: NodeJS.Signals): void {
  try {
    if (pid) process.kill(pid, signal);
  } catch {
    // It has just ended.
  }
}

/** Starts `memstep`. Its temporary folder, in the environment, marks every process that descends from it. */
function start(
  count: number,
  { subcommand = "steps", mode = "steps", out = join(newFolder(), "out.memstep"), prefix = [] as string[] } = {},
) {
  const temporary = newFolder();
  const stepping = subcommand === "steps" ? ["--break", `${script}:${FIRST_STEP}`, "--count", String(count)] : [];
  const cli = [process.execPath, join(distDir, "cli.js"), subcommand, "--python", python, "--out", out, ...stepping];
  const [command = "", ...args] = [...prefix, ...cli, script, mode];
  const client = spawn(command, args, { env: { ...process.env, TMPDIR: temporary }, detached: true });
  let [rows, errors, hasEnded] = ["", "", false];
  client.stdout.on("data", (text) => (rows += text));
  client.stderr.on("data", (text) => (errors += text));
  client.on("exit", () => (hasEnded = true));
  const processes = () =>
    readdirSync("/proc").filter((pid) => read(`/proc/${pid}/environ`).includes(`TMPDIR=${temporary}\0`));
  const commandOf = (pid: string) => read(`/proc/${pid}/cmdline`).replaceAll("\0", " ");
  return {
    client,
    /** Until a child has called exec, it has its parent's command. */
    find(pattern: RegExp) {
      const parentOf = (pid: string) => /^PPid:\s+(\d+)/m.exec(read(`/proc/${pid}/status`))?.[1];
      const isFork = (pid: string) => commandOf(parentOf(pid) ?? pid) === commandOf(pid);
      return Number(processes().find((pid) => pattern.test(commandOf(pid)) && !isFork(pid))) || undefined;
    },
    rows: () => rows.split("\n").filter((row) => row.startsWith("endless.py:")).length,
    errors: () => errors,
    samples: () =>
      (existsSync(out) ? readFileSync(out, "utf8") : "")
        .split("\n")
        .map(decodeEntry)
        .flatMap((entry) => (entry?.type === "sample" ? entry.sample : [])),
    /** Fails on a hang or an orphan, and ends them. */
    async finish() {
      await until(() => hasEnded && processes().length === 0 && client.stdout.readableEnded);
      const left = processes();
      const commands = left.map(commandOf);
      for (const pid of left) kill(Number(pid), "SIGKILL");
      assert.deepEqual(commands, [], `${hasEnded ? "orphans" : "a hang"}: ${errors}`);
      assert.doesNotMatch(errors, /^\s+at .*\.js:\d+/m, "a stack trace of Memstep's");
      // A client that is killed as it makes its folder has had no time to arrange for its removal.
      if (rows || subcommand !== "steps" || !client.signalCode) assert.deepEqual(readdirSync(temporary), []);
    },
  };
}

const VICTIMS = {
  client: /cli\.js steps/,
  adapter: /debugpy\/adapter/,
  launcher: /debugpy\/launcher \d|launcher 127/,
  program: /--connect .*endless\.py/,
};

test(
  `${ROUNDS} kills at random moments leave no process behind, and every step that was shown is recorded`,
  { concurrency: 3 },
  async (t) => {
    const fault = fc.record({
      victim: fc.constantFrom("client", "client", "adapter", "launcher", "program"),
      signal: fc.constantFrom("SIGKILL", "SIGKILL", "SIGTERM"),
      // From the moment at which the victim appears, or from the first step.
      when: fc.constantFrom("starting", "stepping", "running"),
      delayMs: fc.integer({ min: 0, max: 500 }),
    });
    const faults = fc.sample(fc.noBias(fault), { seed: SEED, numRuns: ROUNDS });
    const rounds = faults.map(({ victim, signal, when, delayMs }, round) =>
      t.test(`${round}: ${signal} to the ${victim}, ${delayMs} ms into ${when}`, async () => {
        const session = start(1e9, { mode: when === "running" ? "runs" : "steps" });
        await until(() => when === "starting" || (when === "stepping" ? session.rows() : session.find(/^sleep 600/)));
        const pid = await until(() => session.find(VICTIMS[victim]));
        await sleep(delayMs);
        kill(pid, signal);
        await session.finish();
        assert.ok(pid, `the ${victim} never started`);
        assert.ok(
          session.samples().length >= session.rows(),
          `${session.rows()} steps were shown, and ${session.samples().length} kept`,
        );
      }),
    );
    await Promise.all(rounds);
  },
);

for (const subcommand of ["run", "scan"]) {
  for (const victim of ["client", "program"]) {
    for (const signal of ["SIGKILL", "SIGTERM"] as const) {
      test(`${signal} to the ${victim} of memstep ${subcommand} leaves no process and no file behind`, async () => {
        const session = start(0, { subcommand, mode: "runs" });
        assert.ok(await until(() => session.find(/^sleep 600/)));
        kill(victim === "client" ? session.client.pid : session.find(/^\S+ \S+endless\.py/), signal);
        await session.finish();
      });
    }
  }
}

test("a program that dies while the debugger connects is reported, with no wait for debugpy's time limit", async () => {
  const folder = dirname(
    writeScript(
      'import os, sys, time\nif "--connect" in sys.orig_argv:\n    time.sleep(2)\n    os._exit(3)\n',
      "sitecustomize.py",
    ),
  );
  const session = start(1, { prefix: ["env", `PYTHONPATH=${folder}`] });
  await session.finish();
  assert.match(session.errors(), /before the debugger had connected/);
});

test("5,000 steps in a row lose no sample, in each of two sessions at once", async () => {
  const sessions = [start(5000), start(5000)];
  await Promise.all(sessions.map(({ client }) => new Promise((resolve) => client.on("exit", resolve))));
  for (const session of sessions) {
    await session.finish();
    const lines = session.samples().map(({ span }) => (span.kind === "line" ? span.place.line : span.kind));
    assert.deepEqual(lines, ["start", FIRST_STEP, ...Array.from({ length: 4999 }, (_, step) => 6 + (step % 2))]);
  }
});

test("with no room for the recording, the steps are still shown, and the error names the file", async () => {
  const session = start(20, { out: "/dev/full" });
  await session.finish();
  assert.equal(session.rows(), 20);
  assert.match(session.errors(), /\/dev\/full/);
  assert.equal(session.client.exitCode, 2);
});

test("with no room for any file, stepping goes on", async () => {
  const session = start(20, { prefix: ["sh", "-c", 'ulimit -f 0 && exec "$@"', "sh"] });
  await session.finish();
  assert.equal(session.rows(), 20, session.errors());
  assert.match(session.errors(), /out\.memstep/);
});
