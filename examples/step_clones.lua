-- A recurrent network keeps a copy of its buffers for each time step. Sequences get longer up to a limit, so memory
-- climbs like a leak's for six iterations, and then stays level.
local WIDTH, LONGEST = 16384, 30
local clones = {}

local function buffer()
  local values = {}
  for index = 1, WIDTH do values[index] = 0.5 end
  return values
end

local function forward(length)
  for step = 1, length do
    clones[step] = clones[step] or buffer()
    clones[step][1] = step
  end
  return clones[length][1]
end

for iteration = 1, 40 do
  local length = math.min(LONGEST, 5 * iteration)
  local output = forward(length)
  assert(output == length)
end
