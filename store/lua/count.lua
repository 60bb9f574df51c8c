-- Counts the entries of some indexes together. Inputs: those of scan.lua, of whose positions only the times are used.
local total = 0
for _, name in ipairs(input.indexes) do
  total = total + redis.call('ZCOUNT', P .. name, input.after.created, input.before.created - 1)
end
return reply({total = total})
