-- Runs a script under a line hook, for adapter.mjs. Like the real debuggers, it allocates on the script's heap.
local file = arg[1]
local stepping_depth, breakpoints = nil, {}
if jit then jit.off() end

local function serve(depth)
  for line in io.lines() do
    local command, rest = line:match("^(%a+) ?(.*)$")
    if command == "evaluate" then
      local _, value = pcall(assert((loadstring or load)("return " .. rest)))
      io.write("\1result\t", type(value) == "string" and '"' .. value .. '"' or tostring(value), "\n")
      io.flush()
    else
      stepping_depth, breakpoints = command == "next" and depth or nil, {}
      for number in rest:gmatch("%d+") do breakpoints[tonumber(number)] = true end
      return
    end
  end
  os.exit(1)
end

local function at(_, line)
  if debug.getinfo(2, "S").source ~= "@" .. file or not (stepping_depth or breakpoints[line]) then return end
  local lines = {}
  for level = 2, math.huge do
    local info = debug.getinfo(level, "Sl")
    if not info then break end
    if info.source == "@" .. file then lines[#lines + 1] = info.currentline end
  end
  if stepping_depth and #lines > stepping_depth then return end
  io.write("\1stopped\t", stepping_depth and "step" or "breakpoint", "\t", table.concat(lines, ","), "\n")
  io.flush()
  serve(#lines)
end

local script = assert(loadfile(file))
serve(0)
debug.sethook(at, "l")
script()
