-- Every script starts with this. KEYS[1] is the namespace's prefix, whose hash tag puts all keys in one slot.
-- ARGV[1] is the recovery grace. Each run has its `input`, usually a map, and its `document`, which may be empty.
-- The busiest scripts get their inputs as a sequence, `...`, and name them in the table `reused_input`.
-- Times are milliseconds on Redis's clock; only `created` is in microseconds, as it orders the lists.
-- Every script may run twice, because the client repeats a command whose reply was lost.
local P = KEYS[1]
local grace = tonumber(ARGV[1])
local input, document
local reused_input = {}
local clock = redis.call('TIME')
local now_us = clock[1] * 1000000 + clock[2]
local now = math.floor(now_us / 1000)
-- The longest of the fixed tiers, which any delay is made from.
local LONGEST_HOP = 12 * 3600000

local function reply(fields)
  fields.now = now
  return cmsgpack.pack(fields)
end

-- Reports whether a key existed when this call first asked. That spares each run a search of a set that is nearly always empty.
local existed = {}
local function in_use(key)
  if existed[key] == nil then existed[key] = redis.call('EXISTS', P .. key) == 1 end
  return existed[key]
end

-- Counters are sorted sets, so that the largest can be read without reading all.
local function count(counter, name, change)
  if tonumber(redis.call('ZINCRBY', P .. counter, change, name)) <= 0 then
    redis.call('ZREM', P .. counter, name)
  end
end

-- Asks for a rotation of the exhausted queue at once, because one of the stores lacks a copy.
local function want_mend_now()
  redis.call('HSETNX', P .. 'mend', 'wanted', now)
  redis.call('HSET', P .. 'mend', 'urgent', 1)
end

-- The newest format that the namespace may hold.
local function stored_format() return tonumber(redis.call('HGET', P .. 'namespace', 'format') or 1) end

-- The newest format that every listed instance reads. The first release does not say, and reads format 1.
local function readable_format()
  local readable = math.huge
  for _, packed in ipairs(redis.call('HVALS', P .. 'instances')) do
    readable = math.min(readable, math.max(cmsgpack.unpack(packed).reads or 1, 1))
  end
  return readable
end

-- Reports whether a field may be stored that the first release would drop or fail to read.
local newer_fields
local function may_store_newer_fields()
  if newer_fields == nil then newer_fields = stored_format() >= 2 or readable_format() >= 2 end
  return newer_fields
end

-- Returns the fields of Go's Losses.
local function read_losses()
  local times = redis.call('HMGET', P .. 'namespace', 'redis_lost_at', 'redis_whole_at', 'rabbitmq_lost_at')
  return {redis_lost_at = tonumber(times[1] or 0), redis_whole_at = tonumber(times[2] or 0), rabbitmq_lost_at = tonumber(times[3] or 0)}
end

