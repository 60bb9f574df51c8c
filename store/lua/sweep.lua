-- Removes delivered and cancelled records that are past their retention, and the tombstones that are no longer needed.
-- Inputs: those of burial.lua; records, which is false if the caller leaves the records to the archive. Result: more.
local RECORDS, SHARDS, TOMBSTONES = 250, 50, 2000
begin_burials()

-- Once the archive is turned off, the records that it has copied go the usual way too. Returns whether any were left.
local function take_over_from_archive()
  if not in_use('archive') then return false end
  redis.call('HSET', P .. 'archive', 'lapsed', 1)
  local receipt = redis.call('LPOP', P .. 'archived')
  if not receipt then return false end
  local _, ids = open_receipt(receipt)
  for _, id in ipairs(ids) do stage_finished(id) end
  return true
end

local function sweep_records()
  -- An instance that reads only format 1 knows no tombstones. While one may be live, the whole record is kept in their place.
  local can_bury = stored_format() >= 2
  local swept = 0
  for _, entry in ipairs(redis.call('LRANGE', P .. 'finished', 0, RECORDS - 1)) do
    local listed, id = parse_finished(entry)
    if listed + input.retention > now or not (can_bury or is_past(listed)) then break end
    swept = swept + 1
    local r, newer = read(id)
    if r and is_final(r) and r.finished <= listed then -- else it was sent again, and is listed again when it ends
      if newer or not (can_bury or is_past(math.max(r.horizon, r.lease_end))) then
        redis.call('RPUSH', P .. 'finished', string.format('%d %s', now + 1, id))
      else
        if can_bury then bury(r) end
        delete(r)
      end
    end
  end
  if swept > 0 then redis.call('LTRIM', P .. 'finished', swept, -1) end
  return take_over_from_archive() or swept == RECORDS
end

-- Returns how many tombstones it looked at.
local function sweep_shard(shard)
  local key, earliest = P .. 't:' .. shard, nil
  local entries = redis.call('HGETALL', key)
  for i = 1, #entries, 2 do
    local whole, t, due = pcall(function()
      local t = age(cmsgpack.unpack(entries[i + 1]))
      return t, next_step(t)
    end)
    if not whole or is_past(due) then
      redis.call('HDEL', key, entries[i])
    else
      local packed = cmsgpack.pack(t)
      if packed ~= entries[i + 1] then redis.call('HSET', key, entries[i], packed) end
      earliest = math.min(earliest or due, due)
    end
  end
  -- A large shard always has a tombstone that is about to be due. It rests for a second for each that it holds,
  -- so that all the shards together cost a few thousand looks a second, whatever their size.
  local FEW = 16
  local size = #entries / 2
  stage('tombstones', shard, earliest and math.max(earliest, size > FEW and now + 1000 * size or 0) or false)
  return size
end

local more = input.records and not some_instance_archives() and sweep_records()

for _, id in ipairs(redis.call('SRANDMEMBER', P .. 'damaged', RECORDS)) do
  local r = read(id)
  if not r or is_final(r) then redis.call('SREM', P .. 'damaged', id) end -- it has ended, and needs no repair
end

local looked_at, shards = 0, redis.call('ZRANGE', P .. 'tombstones', '-inf', passed - grace - 1, 'BYSCORE', 'LIMIT', 0, SHARDS)
for _, shard in ipairs(shards) do
  looked_at = looked_at + sweep_shard(shard)
  if looked_at >= TOMBSTONES then break end
end
return reply({more = more or #shards == SHARDS or looked_at >= TOMBSTONES})
