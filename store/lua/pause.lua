-- Pauses or resumes a host. Inputs: host, paused, by.
local key = P .. 'host:' .. input.host
redis.call('HSET', key, 'pause_by', input.by)
if input.paused then
  redis.call('SADD', P .. 'paused', input.host)
  redis.call('PERSIST', key)
else
  redis.call('SREM', P .. 'paused', input.host)
  redis.call('ZADD', P .. 'lines', 'XX', now, input.host)
  redis.call('PEXPIRE', key, 86400000)
  -- Its backlog may be gone before a heartbeat says that it was called, and the list of hosts would lack it meanwhile.
  if redis.call('EXISTS', P .. 'by-host:pending:' .. input.host) == 1 then redis.call('ZADD', P .. 'active', now, input.host) end
end
return reply({})
