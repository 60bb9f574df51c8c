-- What the scripts share that list records. Their inputs are indexes, limit, oldest_first, and the positions after and before,
-- both exclusive. An entry has a record's id, its time of creation, and the index that it was found in.

-- Sorted sets order ties by their bytes, and Lua's < by the server's locale.
local function precedes(a, b)
  if a.created ~= b.created then return a.created < b.created end
  for i = 1, math.min(#a.id, #b.id) do
    if a.id:byte(i) ~= b.id:byte(i) then return a.id:byte(i) < b.id:byte(i) end
  end
  return #a.id < #b.id
end

local function is_between_positions(entry) return precedes(input.after, entry) and precedes(entry, input.before) end

local function sort_entries(entries) table.sort(entries, input.oldest_first and precedes or function(a, b) return precedes(b, a) end) end

-- Returns the records of the first entries, and their heads.
local function read_entries(found)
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
  return records, heads
end

