-- Reads the newest or the oldest records of some indexes together, with their heads but not their bodies.
-- Inputs: indexes, limit, oldest_first, and the positions after and before, both exclusive.

-- Sorted sets order ties by their bytes, and Lua's < by the server's locale.
local function precedes(a, b)
  if a.created ~= b.created then return a.created < b.created end
  for i = 1, math.min(#a.id, #b.id) do
    if a.id:byte(i) ~= b.id:byte(i) then return a.id:byte(i) < b.id:byte(i) end
  end
  return #a.id < #b.id
end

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
    if precedes(input.after, entry) and precedes(entry, input.before) then found[#found + 1] = entry end
  end
end
if #input.indexes > 1 then table.sort(found, input.oldest_first and precedes or function(a, b) return precedes(b, a) end) end

local records, heads = {}, {}
for i = 1, math.min(#found, input.limit) do
  local r = read(found[i].id)
  if not r then -- a damaged record was swept, and could not say which indexes listed it
    stage(found[i].index, found[i].id, false)
    r = blank(found[i].id, '')
    r.created = found[i].created
    r.packed = encode(r)
  end
  records[i], heads[i] = export(r), read_document(r.id, r.head_size)
end
return reply({records = records, heads = heads})
