-- Is scan.lua for the records whose reference starts with the input prefix. No index serves that, so it looks at a bounded number.
-- Result, besides the records: through, the time of creation up to which it has looked, or nil if that is to the end.
local WINDOW = 2000
local from, to = input.after.created, input.before.created

-- The window ends at a time and not at a count, so that records created in the same microsecond stay together.
local through
for _, name in ipairs(input.indexes) do
  local edge = input.oldest_first and redis.call('ZRANGE', P .. name, from, to, 'BYSCORE', 'LIMIT', WINDOW, 1, 'WITHSCORES')
    or redis.call('ZRANGE', P .. name, to, from, 'BYSCORE', 'REV', 'LIMIT', WINDOW, 1, 'WITHSCORES')
  through = tonumber(edge[2]) or through
  if input.oldest_first then to = through or to else from = through or from end
end

local found = {}
for _, name in ipairs(input.indexes) do
  local ids, keys = redis.call('ZRANGE', P .. name, from, to, 'BYSCORE'), {}
  for i, id in ipairs(ids) do keys[i] = P .. 'r:' .. id end
  for i, packed in ipairs(#keys > 0 and redis.call('MGET', unpack(keys)) or {}) do
    -- Most records are passed over without being decoded.
    local r = packed and packed:find(input.prefix, 1, true) and read(ids[i])
    if r and r.reference:sub(1, #input.prefix) == input.prefix and is_between_positions(r) then found[#found + 1] = r end
  end
end
sort_entries(found)
local records, heads = read_entries(found)
return reply({records = records, heads = heads, through = through})
