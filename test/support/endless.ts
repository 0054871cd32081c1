import { device, writeScript } from "./programs";

/** A training loop that never ends by itself, and says how it was ended. `extra` is a line for its body. */
export function endlessTraining(extra = "pass", steps = "itertools.count()"): string {
  return writeScript(`import atexit, itertools, signal, sys, time, torch
atexit.register(print, "atexit ran")
signal.signal(signal.SIGUSR1, lambda *_: print("got SIGUSR1", flush=True))
signal.signal(signal.SIGTERM, lambda *_: sys.exit(42))
model = torch.nn.Linear(128, 128).to("${device}")
kept = []
inside = False
try:
    for step in ${steps}:
        inside = True
        output = model(torch.ones(2, 128, device="${device}"))
        output.sum().backward()
        ${extra}
        if step == 20:
            print("looping", flush=True)
        time.sleep(0.002)
        inside = False
    print("ran to its end")
finally:
    print("finally ran, inside:", inside)
`);
}
export const LOOP_LINE = 9;
export const LEAK = "kept.append(output.detach())";

/** For `onOutput`: acts once for each text, when it first appears. */
export function whenPrinted(actions: Record<string, (pid: number) => unknown>) {
  return (output: string, pid: number) => {
    for (const [text, action] of Object.entries(actions)) {
      if (output.includes(text) && delete actions[text]) action(pid);
    }
  };
}
