-- Reads the counters. Results: the fields of Go's Summary.
local function scores(key, limit)
  local entries, list = redis.call('ZRANGE', P .. key, 0, limit - 1, 'REV', 'WITHSCORES'), {}
  for i = 1, #entries, 2 do list[#list + 1] = {name = entries[i], value = tonumber(entries[i + 1])} end
  return list
end

local counts = {}
for _, state in ipairs({'pending', 'delivered', 'exhausted', 'cancelled'}) do
  counts[state] = redis.call('ZCARD', P .. 'state:' .. state)
end
local minutes = {}
for minute = math.floor(now / 60000) - 59, math.floor(now / 60000) do
  local acknowledged, failed = unpack(redis.call('HMGET', P .. 'minute:' .. minute, 'acknowledged', 'failed'))
  minutes[#minutes + 1] = {at = minute * 60000, acknowledged = tonumber(acknowledged or 0), failed = tonumber(failed or 0)}
end
local instances, readable = {}, math.min(stored_format(), readable_format())
for i, packed in ipairs(redis.call('HVALS', P .. 'instances')) do instances[i] = cmsgpack.unpack(packed) end
local aside = {}
for _, group in ipairs(redis.call('ZRANGE', P .. 'asides', 0, 99)) do
  aside[#aside + 1] = {name = group, value = redis.call('ZCARD', P .. 'aside:' .. group)}
end
local function total(name) return tonumber(redis.call('ZSCORE', P .. 'totals', name) or 0) end
local dropped, dropped_at = unpack(redis.call('HMGET', P .. 'namespace', 'results_dropped', 'results_dropped_at'))

local function archive()
  local name, since, backlog, copied, restored_at = unpack(redis.call('HMGET', P .. 'archive', 'name', 'since', 'backlog', 'copied', 'restored_at'))
  local first = redis.call('LINDEX', P .. 'finished', 0)
  return {
    name = name or '', since = tonumber(since), backlog = tonumber(backlog), copied = tonumber(copied), restored_at = tonumber(restored_at),
    waiting = redis.call('LLEN', P .. 'finished'), oldest = first and parse_finished(first) or 0,
  }
end

return reply({
  archive = archive(), resealing = redis.call('HGET', P .. 'resealing', 'progress') or '',
  has_sealed = redis.call('HEXISTS', P .. 'namespace', 'sealed_since') == 1, audit_waiting = redis.call('HLEN', P .. 'audit'),
  counts = counts, minutes = minutes, instances = instances, aside = aside,
  held = total('held'), followers = total('followers'),
  results = {outbox = redis.call('HLEN', P .. 'outbox'), pending = total('results'), dropped = tonumber(dropped), dropped_at = tonumber(dropped_at)},
  oldest = tonumber(redis.call('ZRANGE', P .. 'state:pending', 0, 0, 'WITHSCORES')[2] or 0),
  rungs = scores('rungs', 10000), waits = scores('waits', 10000), causes = scores('causes', 1000), tiers = scores('tiers', 1000),
  cause_total = redis.call('ZCARD', P .. 'causes'), format = stored_format(), readable = readable, losses = read_losses(),
  damaged = redis.call('SRANDMEMBER', P .. 'damaged', 10), damaged_total = redis.call('SCARD', P .. 'damaged'),
})
