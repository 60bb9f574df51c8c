-- Lists an instance as live, with its tiers, and adds its recent attempts and publishes to the statistics.
-- Inputs: the fields of Go's Heartbeat. Results: those of Pulse.
local FORGET, BREAK, HOST_MEMORY = 30000, 5000, 86400000

local function add_tally(host, tally, age)
  local minute = P .. 'minute:' .. math.floor((now - age) / 60000)
  redis.call('HINCRBY', minute, 'acknowledged', tally.acknowledged)
  redis.call('HINCRBY', minute, 'failed', tally.failed)
  redis.call('PEXPIRE', minute, 3660000)

  local key = P .. 'host:' .. host
  local old = redis.call('HMGET', key, 'at', 'acknowledged', 'failed')
  local weight = recency(old[1])
  redis.call('HSET', key, 'at', now,
    'acknowledged', (old[2] or 0) * weight + tally.acknowledged, 'failed', (old[3] or 0) * weight + tally.failed)
  if tally.failed > 0 then
    local may_quote_erased = redis.call('EXISTS', P .. 'erased-at:' .. host) == 1
    redis.call('HSET', key, 'error_at', now)
    if not may_quote_erased then redis.call('HSET', key, 'error', tally.error) end
  end
  if redis.call('SISMEMBER', P .. 'paused', host) == 0 then redis.call('PEXPIRE', key, HOST_MEMORY) end
  redis.call('ZADD', P .. 'active', now, host)
  follow_failures(host, tally, now - age)
end

-- entered:TIER counts the messages that entered a tier, by the time, in steps of a 32nd of its delay. census.lua reads it.
-- Those from before a loss of RabbitMQ's data are left out, or the same loss would be noticed again.
local function add_entered(entered)
  if entered.since <= tonumber(redis.call('HGET', P .. 'namespace', 'rabbitmq_noticed_at') or 0) then return end
  local key, step = P .. 'entered:' .. string.format('%d', entered.tier), math.max(math.floor(entered.tier / 32), 1)
  redis.call('HINCRBY', key, string.format('%d', entered.since - entered.since % step), entered.messages)
  redis.call('PEXPIRE', key, entered.tier)
end

local listed = redis.call('HGET', P .. 'instances', input.name)
local previous = listed and cmsgpack.unpack(listed) or {beat = 0, seen = 0}
-- The network held this beat up, and its sender has given up on it. Listing it would look like a loss of the later ones.
if previous.beat > input.beat then return reply({known = previous.beat, passed = 0}) end

-- After a step back of this clock, messages would seem to leave their tiers early. So the counting starts afresh.
if previous.seen > now then
  for _, tier in ipairs(redis.call('ZRANGE', P .. 'tiers', 0, -1)) do redis.call('DEL', P .. 'entered:' .. tier) end
  input.entered = nil
end
redis.call('HSET', P .. 'instances', input.name, cmsgpack.pack({
  beat = input.beat, seen = now, since = math.abs(now - previous.seen) < BREAK and previous.since or now,
  passed = input.passed, detached = input.detached, reads = input.reads, archives = input.archives or nil, about = input.about,
  keys = input.encryption_keys,
}))
if input.sealing then
  if input.sealing ~= '' then redis.call('HSETNX', P .. 'namespace', 'sealed_since', now) end
  -- What an instance stores under another key is not covered by a resealing that has already passed by.
  if (redis.call('HGET', P .. 'resealing', 'key') or input.sealing) ~= input.sealing then redis.call('DEL', P .. 'resealing') end
end
for _, tier in ipairs(input.tiers or {}) do redis.call('ZADD', P .. 'tiers', now, tier) end
if previous.beat < input.beat then -- else this is a repeat
  for _, earlier in ipairs(input.unanswered or {}) do
    if previous.beat < earlier.beat then -- else only the reply was lost
      for host, tally in pairs(earlier.tallies) do add_tally(host, tally, earlier.age) end
    end
  end
  for host, tally in pairs(input.tallies or {}) do add_tally(host, tally, 0) end
  for _, entered in ipairs(input.entered or {}) do add_entered(entered) end
end
forget_some_silent_hosts()
redis.call('ZREMRANGEBYRANK', P .. 'active', 0, -1001)
redis.call('ZREMRANGEBYSCORE', P .. 'active', '-inf', now - HOST_MEMORY)

local passed, others_keys, instances = nil, '', redis.call('HGETALL', P .. 'instances')
for i = 1, #instances, 2 do
  local instance = cmsgpack.unpack(instances[i + 1])
  -- By FORGET a silent instance has given its messages back, or the broker has taken them. Redis's clock may have stepped either way.
  if math.abs(now - instance.seen) > FORGET or (input.leaving and instances[i] == input.name) then
    redis.call('HDEL', P .. 'instances', instances[i])
  else
    if not instance.detached then passed = math.min(passed or instance.passed, instance.passed) end
    -- An instance of this release that is only slow would hold what it cannot open. The first release would reject it.
    local counts = math.abs(now - instance.seen) < BREAK or (instance.reads or 1) < 2
    if counts and instances[i] ~= input.name then others_keys = others_keys .. table.concat(instance.keys or {}, ' ') .. '\n' end
  end
end
return reply({
  known = previous.beat, passed = passed or 0, losses = read_losses(), beats = redis.call('HINCRBY', P .. 'namespace', 'beats', 1),
  in_archive = redis.call('HEXISTS', P .. 'archive', 'moved') == 1 and some_instance_archives(),
  others_keys = others_keys, has_sealed = redis.call('HEXISTS', P .. 'namespace', 'sealed_since') == 1,
})
