-- Replaces a host's last error, unless it has had another since. Inputs: host, old, new.
if redis.call('HGET', P .. 'host:' .. input.host, 'error') == input.old then redis.call('HSET', P .. 'host:' .. input.host, 'error', input.new) end
return reply({})
