-- Stands in for Torch7's cutorch: a device of 12 GiB, whose tensors are freed by the collector.
local TOTAL, used = 12 * 2 ^ 30, 300 * 2 ^ 20
local cutorch = {}

function cutorch.getDevice() return 2 end

function cutorch.getMemoryUsage(device)
  assert(device == 2, "another device was started")
  return TOTAL - used, TOTAL
end

function cutorch.tensor(bytes)
  local tensor = newproxy(true)
  getmetatable(tensor).__gc = function() used = used - bytes end
  used = used + bytes
  return tensor
end

return cutorch
