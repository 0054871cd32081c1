// Memstep as a job of an interactive shell's.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { distDir, newFolder, program, python, run, survivors, writeScript } from "../support/programs";

const [CTRL_C, CTRL_Z] = ["\x03", "\x1a"];
const commandLine = (command: string) =>
  `"${process.execPath}" "${join(distDir, "cli.js")}" ${command} --python "${python}" job.py\n`;

/** Each step types something, and waits for a text on the screen. */
async function inShell(script: string, steps: [typed: string, awaited: string][]): Promise<string> {
  const cwd = newFolder();
  writeScript(script, "job.py", cwd);
  const args = [program("types_in_shell.py"), ...steps.flat()];
  const { code, stdout } = await run(python, args, { cwd, env: { TEST_MARKER: cwd } });
  assert.equal(code, 0, stdout);
  assert.deepEqual(await survivors(cwd), []);
  return stdout;
}

const WITH_A_CHILD = `import os, pathlib, subprocess, time
child = subprocess.Popen(["sleep", "600"])
pathlib.Path("pids").write_text(f"{os.getpid()},{child.pid}")
print("begun", flush=True)
while not os.path.exists("go"):
    time.sleep(0.02)
child.kill()
print("finished", flush=True)
`;
const UNTIL_BOTH_STOP =
  'until [ "$(ps -o stat= -p $(cat pids) | grep -c T)" = 2 ]; do sleep 0.02; done; echo both $?\n';

for (const [command, code] of [
  ["run", 0],
  ["scan", 2],
] as const) {
  test(`Ctrl+Z under ${command} stops the program and its child, and fg resumes them`, async () => {
    const screen = await inShell(WITH_A_CHILD, [
      [commandLine(command), "begun"],
      [CTRL_Z, "Stopped"],
      [UNTIL_BOTH_STOP, "both 0"],
      ['touch go; fg; echo "code $? "end\n', " end"],
    ]);
    assert.match(screen, new RegExp(`both 0.*finished.*code ${code} end`, "s"));
  });
}

test("a program under run can ask for a password on /dev/tty", async () => {
  const screen = await inShell('import getpass\nopen("/dev/tty").close()\nprint(getpass.getpass("Token:")[::-1])\n', [
    [commandLine("run"), "Token:"],
    ["secret\n", "terces"],
  ]);
  assert.doesNotMatch(screen, /secret/);
});

test("a program under run gets each signal once, from a key or through Memstep", async () => {
  // Memstep passes signals on in order, so a second SIGINT would come before the SIGUSR1.
  // One statement begins and waits, since a signal that arrives between two is written twice to a wakeup file.
  const script = `import os, signal
reader, writer = os.pipe()
os.set_blocking(writer, False)
signal.set_wakeup_fd(writer)
for number in (signal.SIGINT, signal.SIGUSR1):
    signal.signal(number, lambda *_: None)
got = print("begun", flush=True) or os.read(reader, 1)
os.kill(os.getppid(), signal.SIGUSR1)
while got[-1] != signal.SIGUSR1:
    got += os.read(reader, 1)
print("got", *[signal.Signals(each).name for each in got], "and no more")
`;
  const screen = await inShell(script, [
    [commandLine("run"), "begun"],
    [CTRL_C, "and no more"],
  ]);
  assert.match(screen, /got SIGINT SIGUSR1 and no more/);
});
