// Lua and LuaJIT: Torch7's cutorch when the program has loaded it, and the Lua heap otherwise.
import { notice, type Sampler } from "./sampler";

// - It is sent as one line, so it has no comments. The frame's locals may shadow any name, hence _G.
// - cutorch is asked only about the current device, since asking about another would start it. The weak table shows
//   whether the program's collector has run.
// - A debugger that is written in Lua leaves its garbage and its compiled traces on the program's heap, so both go
//   before the count. Finalizers and the string table need several collections.
const EXPRESSION = `(function(G)
  local cutorch = G.package and G.package.loaded.cutorch
  if G.type(cutorch) == "table" and cutorch.getMemoryUsage then
    local device = cutorch.getDevice()
    local free, total = cutorch.getMemoryUsage(device)
    local registry = G.debug and G.debug.getregistry() or {}
    local collected = registry.memstep and not registry.memstep[1]
    registry.memstep = G.setmetatable({{}}, {__mode = "v"})
    return G.string.format("cuda:%d %.0f %s", device - 1, total - free, collected and "collected" or "included")
  end
  local answered, running = G.pcall(G.collectgarbage, "isrunning")
  local kib = G.collectgarbage("count")
  if answered and not running then return G.string.format("heap %.0f included", kib * 1024) end
  if G.jit then G.jit.flush() end
  for _ = 1, 12 do
    local before = kib
    G.collectgarbage()
    kib = G.collectgarbage("count")
    if kib >= before then break end
  end
  return G.string.format("heap %.0f excluded", kib * 1024)
end)(_G)`.replace(/\s+/g, " ");

const COLLECTS =
  "The Lua heap is counted after a full collection at each stop, which sets the debugger's garbage aside. Finalizers therefore run earlier than they would, and a change of a few KiB may be the debugger's own.";
const STOPPED = "The program has stopped Lua's collector, so the heap's figures include garbage, the debugger's too.";
const WHOLE_DEVICE = "cutorch counts the whole device: other processes, its own cache and uncollected tensors too.";

export function luaSampler(): Sampler {
  return {
    inFrame: true,
    async sample(evaluate) {
      const result = await evaluate(EXPRESSION);
      const [, device, bytes, state] =
        /^["']?(heap|cuda:\d+) (\d+) (excluded|included|collected)["']?$/.exec(result) ?? [];
      if (!device) throw new Error(result.slice(0, 300));
      const garbage = state as "excluded" | "included" | "collected";
      return {
        devices: [{ device, allocatedBytes: Number(bytes) }],
        growth: { garbage },
        entries: [notice(device !== "heap" ? WHOLE_DEVICE : garbage === "excluded" ? COLLECTS : STOPPED)],
      };
    },
  };
}
