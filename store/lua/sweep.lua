-- Removes delivered and cancelled records that are past their retention, and the tombstones that are no longer needed.
-- Inputs: retention; passed, a time before which every publish has landed and every message that came up is settled.
-- Result: more.
local RECORDS, SHARDS = 250, 50
local passed = input.passed
for _, since in ipairs(redis.call('HMGET', P .. 'mend', 'wanted', 'running')) do
  if since then passed = math.min(passed, tonumber(since)) end -- the exhausted queue may still hold a copy
end
local function is_past(time) return time + grace < passed end

local longest_tier = LONGEST_HOP
for _, tier in ipairs(redis.call('ZRANGE', P .. 'tiers', 0, -1)) do longest_tier = math.max(longest_tier, tonumber(tier)) end

-- A tombstone goes in two steps, because a broker's alarm can keep a publish back for any length of time, and the message
-- then still waits its whole tier. First the time at which the record ended must pass: no more of its messages can land.
-- Only then does `wait` begin, which is the longest that one of them can stay in a tier.
local AFTER, WAIT = 6, 7
local function age(t)
  if is_past(t[AFTER]) and t[WAIT] > 0 then t[AFTER], t[WAIT] = now + t[WAIT], 0 end
  return t
end

local function bury(r)
  -- A rung's tier may be up to a second longer than what was left of its wait.
  local wait = math.min(math.max(r.horizon - math.floor(r.created / 1000), 0) + 1000, longest_tier)
  local t = age({r.state == 'cancelled', r.epoch, r.step, r.digest, r.owner, math.max(r.finished, r.lease_end), wait})
  local shard = shard_of(r.id)
  redis.call('HSET', P .. 't:' .. shard, r.id, cmsgpack.pack(t))
  redis.call('ZADD', P .. 'tombstones', 'LT', t[AFTER], shard)
end

local function delete(r)
  index(r, false, true)
  redis.call('DEL', P .. 'r:' .. r.id, P .. 'd:' .. r.id, P .. 'h:' .. r.id)
end

-- An instance that reads only format 1 knows no tombstones. While one may be live, the whole record is kept in their place.
local can_bury = stored_format() >= 2

local swept = 0
for _, entry in ipairs(redis.call('LRANGE', P .. 'finished', 0, RECORDS - 1)) do
  local listed, id = string.match(entry, '^(%d+) (.*)$')
  listed = tonumber(listed)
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

for _, id in ipairs(redis.call('SRANDMEMBER', P .. 'damaged', RECORDS)) do
  local r = read(id)
  if not r or is_final(r) then redis.call('SREM', P .. 'damaged', id) end -- it has ended, and needs no repair
end

local shards = redis.call('ZRANGE', P .. 'tombstones', '-inf', passed - grace - 1, 'BYSCORE', 'LIMIT', 0, SHARDS)
for _, shard in ipairs(shards) do
  local key, earliest = P .. 't:' .. shard, nil
  local entries = redis.call('HGETALL', key)
  for i = 1, #entries, 2 do
    local whole, t = pcall(function() return age(cmsgpack.unpack(entries[i + 1])) end)
    if not whole or is_past(t[AFTER]) then
      redis.call('HDEL', key, entries[i])
    else
      local packed = cmsgpack.pack(t)
      if packed ~= entries[i + 1] then redis.call('HSET', key, entries[i], packed) end
      earliest = math.min(earliest or t[AFTER], t[AFTER])
    end
  end
  stage('tombstones', shard, earliest or false)
end
return reply({more = swept == RECORDS or #shards == SHARDS})
