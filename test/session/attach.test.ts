import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { encodeMessage, messageDecoder } from "../../src/debug/wire";
import { latePythonSampler } from "../../src/samplers/python";
import { DebugClient } from "../../src/session/debugging/debugClient";
import { ObservedSession } from "../../src/session/debugging/observedSession";
import { lateInspector } from "../../src/session/probeInspector";
import { Recorder } from "../../src/session/recorder";
import { device, distDir, lineOf, MiB, python, writeScript } from "../support/programs";

const PROGRAM = `import debugpy, torch
def make(size):
    return torch.ones(size, device="${device}")
def main():
    early = make(2**20)
    kept = make(2**16)
    print(debugpy.listen(("127.0.0.1", 0))[1], flush=True)
    debugpy.wait_for_client()
    late = make(2**18)
    del early
    del late
    return kept
main()
`;

test("an attached debugpy gives exact deltas and an inventory, through its path mappings", async (t) => {
  const [remote, local] = [writeScript(PROGRAM), writeScript(PROGRAM)];
  const child = spawn(python, ["-Xfrozen_modules=off", remote], {
    env: { ...process.env, PYTHONPATH: join(distDir, "debugpy") },
    detached: true,
  });
  t.after(() => process.kill(-child.pid!, "SIGKILL"));
  const [port] = await once(createInterface(child.stdout), "line");
  const socket = connect(Number(port), "127.0.0.1").on("error", () => {});
  t.after(() => socket.destroy());
  const recorder = new Recorder();
  const client = new DebugClient((message) => (observed.toAdapter(message), socket.write(encodeMessage(message))));
  const request = (command, args) => client.request(command, args);
  const observed = new ObservedSession({ program: local, sampler: latePythonSampler(distDir), recorder, request });
  socket.on(
    "data",
    messageDecoder((message) => (observed.fromAdapter(message), client.fromAdapter(message))),
  );
  await request("initialize", { adapterID: "debugpy", pathFormat: "path" });
  const pathMappings = [{ localRoot: dirname(local), remoteRoot: dirname(remote) }];
  client.ask("attach", { pathMappings, showReturnValue: true }, () => {});
  await client.nextStop();
  await client.setBreakpoints(local, [{ line: lineOf(local, "late = ") }]);
  await request("configurationDone", {});

  const { samples, notices } = recorder.recording;
  for (let steps = 0; steps <= 3; steps++) {
    const { threadId } = (await client.nextStop())!;
    while (samples.length <= steps) {
      assert.doesNotMatch(notices.join(), /could not be read/);
      await sleep(20);
    }
    const { stackFrames } = await request("stackTrace", { threadId });
    const { scopes } = await request("scopes", { frameId: stackFrames[0].id });
    await request("variables", { variablesReference: scopes[0].variablesReference });
    if (steps < 3) await request("next", { threadId });
  }
  assert.deepEqual(
    samples.slice(1).map(({ span, devices }) => [span, devices.find((each) => each.device === device)!.deltaBytes]),
    [MiB, -4 * MiB, -MiB].map((bytes, index) => [{ kind: "line", place: { file: local, line: 9 + index } }, bytes]),
  );
  assert.match(notices.join(), /cpu/);
  const { devices } = await lateInspector(distDir, (code) => observed.evaluate(code), recorder).takeInventory();
  const { tensors, sinceStop } = devices.find((each) => each.device === device)!;
  assert.deepEqual([tensors.map((each) => each.name), sinceStop!.freed.map((each) => each.bytes)], [["kept"], [MiB]]);
});
