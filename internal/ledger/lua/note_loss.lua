-- Notes that a store has lost data, and starts what rebuilds it.
-- Inputs: store (redis or rabbitmq); evidence_at, when the caller read what showed it the loss.
local key = P .. 'namespace'
if tonumber(redis.call('HGET', key, input.store .. '_noticed_at') or 0) >= input.evidence_at then
  return reply({}) -- another instance, or an earlier run of this script, has seen the same loss
end
redis.call('HSET', key, input.store .. '_noticed_at', now, input.store .. '_lost_at', now)
want_mend_now()
if input.store == 'redis' then
  redis.call('HDEL', key, 'redis_whole_at')
else
  redis.call('HSET', P .. 'survey', 'lost_at', now)
  redis.call('HDEL', P .. 'survey', 'cursor')
  for _, tier in ipairs(redis.call('ZRANGE', P .. 'tiers', 0, -1)) do redis.call('DEL', P .. 'entered:' .. tier) end
end
return reply({})
