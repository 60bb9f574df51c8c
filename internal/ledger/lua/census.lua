-- Says how many messages each tier must hold, and closes the losses that have been made good.
-- The input is a time before which every publish has landed and every message that came up is settled.
-- Results: at_least, by tier; losses.
local MARGIN, QUIET = 3000, 2000
local key = P .. 'namespace'

local losses = read_losses()
local urgent, running = unpack(redis.call('HMGET', P .. 'mend', 'urgent', 'running'))
if not urgent and not running then -- the exhausted queue is rebuilt too
  if losses.redis_whole_at > 0 and input > losses.redis_whole_at then
    redis.call('HDEL', key, 'redis_lost_at', 'redis_whole_at')
  end
  -- Some records are always unqueued for a moment. Those of the loss are done once none is old or has just been handed out.
  local walking, requeued_at = redis.call('HGET', P .. 'survey', 'lost_at'), redis.call('HGET', key, 'requeued_at')
  if not walking and tonumber(requeued_at or 0) < now - QUIET and redis.call('ZCOUNT', P .. 'unqueued', '-inf', now - QUIET) == 0 then
    redis.call('HDEL', key, 'rabbitmq_lost_at')
  end
end

-- A message stays in its tier for the tier's whole delay, stale or not. The margin leaves the caller time to count.
local at_least = {}
for _, tier in ipairs(redis.call('ZRANGE', P .. 'tiers', 0, -1)) do
  local entered, waiting = redis.call('HGETALL', P .. 'entered:' .. tier), 0
  for i = 1, #entered, 2 do
    if entered[i] + tier > now + MARGIN then
      waiting = waiting + entered[i + 1]
    else
      redis.call('HDEL', P .. 'entered:' .. tier, entered[i])
    end
  end
  at_least[#at_least + 1] = {tier = tonumber(tier), messages = waiting}
end
return reply({at_least = at_least, losses = read_losses()})
