-- Reads a part of one of the sets that name hosts. Inputs: set, cursor. Results: names; cursor, which is '0' after the last part.
local is_sorted = input.set ~= 'paused'
local cursor, entries = unpack(redis.call(is_sorted and 'ZSCAN' or 'SSCAN', P .. input.set, input.cursor, 'COUNT', 1000))
local names = {}
for i = 1, #entries, is_sorted and 2 or 1 do names[#names + 1] = entries[i]:match('%S+$') end -- a cause is "OUTCOME HOST"
return reply({names = names, cursor = cursor})
