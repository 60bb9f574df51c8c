-- Reads the newest or the oldest records of some indexes together, with their heads but not their bodies.
-- Inputs: those of listing.lua.
local function read_index(key)
  local start = input.oldest_first and input.after.created or input.before.created
  local limit = input.limit + redis.call('ZCOUNT', key, start, start)
  if input.oldest_first then return redis.call('ZRANGE', key, start, input.before.created, 'BYSCORE', 'LIMIT', 0, limit, 'WITHSCORES') end
  return redis.call('ZRANGE', key, start, input.after.created, 'BYSCORE', 'REV', 'LIMIT', 0, limit, 'WITHSCORES')
end

local found = {}
for _, name in ipairs(input.indexes) do
  local entries = read_index(P .. name)
  for i = 1, #entries, 2 do
    local entry = {id = entries[i], created = tonumber(entries[i + 1]), index = name}
    if is_between_positions(entry) then found[#found + 1] = entry end
  end
end
if #input.indexes > 1 then sort_entries(found) end

local records, heads = read_entries(found)
return reply({records = records, heads = heads})
