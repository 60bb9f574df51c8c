-- Reads the newest records of some indexes together, with their heads but not their bodies.
-- Inputs: indexes, limit, since (inclusive), and the position before_created, before_id (exclusive).

-- Sorted sets order ties by their bytes, and Lua's < by the server's locale.
local function precedes(a, b)
  for i = 1, math.min(#a, #b) do
    if a:byte(i) ~= b:byte(i) then return a:byte(i) < b:byte(i) end
  end
  return #a < #b
end

local found = {}
for _, name in ipairs(input.indexes) do
  local key = P .. name
  local ties = redis.call('ZCOUNT', key, input.before_created, input.before_created)
  local entries = redis.call('ZRANGE', key, input.before_created, input.since, 'BYSCORE', 'REV',
    'LIMIT', 0, input.limit + ties, 'WITHSCORES')
  for i = 1, #entries, 2 do
    local id, created = entries[i], tonumber(entries[i + 1])
    if created < input.before_created or precedes(id, input.before_id) then
      found[#found + 1] = {id = id, created = created, index = name}
    end
  end
end
table.sort(found, function(a, b) return a.created > b.created or (a.created == b.created and precedes(b.id, a.id)) end)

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
