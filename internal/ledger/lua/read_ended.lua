-- Reads some of the records that wait to be archived, whole. It leaves them listed. While older exhausted records are
-- still to be listed, it lists some of those first. Inputs: skip, how many entries to pass over; limit. Results: the fields of Go's EndedPage.
local RECORDS, MAX_BYTES = 250, 1024 * 1024
local limit = math.min(input.limit, RECORDS)

-- Nothing listed the records that were exhausted before the archive was turned on.
local function list_some_exhausted()
  local from = redis.call('HGET', P .. 'archive', 'walk')
  if not from then return false end
  -- The part ends at a time and not at a count, so that records created in the same microsecond stay together.
  local last = redis.call('ZRANGE', P .. 'state:exhausted', from, '+inf', 'BYSCORE', 'LIMIT', RECORDS - 1, 1, 'WITHSCORES')[2]
  for _, id in ipairs(redis.call('ZRANGE', P .. 'state:exhausted', from, last or '+inf', 'BYSCORE')) do stage_finished(id) end
  flush()
  if last then redis.call('HSET', P .. 'archive', 'walk', '(' .. last) else redis.call('HDEL', P .. 'archive', 'walk') end
  return last ~= nil
end

local is_walking = list_some_exhausted()
local entries = redis.call('LRANGE', P .. 'finished', input.skip, input.skip + limit - 1)
local ended, ids, stamps, taken, bytes = {}, {}, {}, 0, 0
while taken < #entries and bytes < MAX_BYTES do
  taken = taken + 1
  local listed, id = parse_finished(entries[taken])
  local r, newer = read(id)
  if newer then -- no stamp is empty, so it comes round again, for an instance that can read it
    ids[#ids + 1], stamps[#ids + 1] = id, ''
  elseif r and r.state ~= 'pending' then -- else it was sent again, and is listed again when it ends
    local stored = redis.pcall('GET', P .. 'd:' .. id)
    if type(stored) ~= 'string' then stored = '' end
    local events = history(r)
    ended[#ended + 1], bytes = {{id, true, r.packed}, listed, stored, events}, bytes + #stored + 1024 * (#events - 1)
    if is_final(r) then ids[#ids + 1], stamps[#ids + 1] = id, stamp(r) end
  end
end
return reply({
  ended = ended, more = is_walking or taken == limit or taken < #entries,
  receipt = {taken = taken, first = entries[1], last = entries[taken], stamped = #ids > 0 and cmsgpack.pack(ids, stamps) or ''},
})
