-- Says when a loss of Redis's data will be made good. Inputs: redis_lost_at, which names the loss; redis_whole_at.
if read_losses().redis_lost_at == input.redis_lost_at then
  redis.call('HSET', P .. 'namespace', 'redis_whole_at', input.redis_whole_at)
end
return reply({})
