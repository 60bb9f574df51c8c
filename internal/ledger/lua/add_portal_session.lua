-- Keeps a session of the portal, and lists it under its merchant. Inputs: those of Go's PortalSession.
local listing, expires = P .. 'portal-sessions:' .. input.merchant, now + input.life
redis.call('SET', P .. 'portal-session:' .. input.name, input.grant, 'PX', input.life)
redis.call('ZREMRANGEBYSCORE', listing, '-inf', now - 1)
redis.call('ZADD', listing, expires, input.name)
local last_expiry = tonumber(redis.call('ZRANGE', listing, -1, -1, 'WITHSCORES')[2])
redis.call('PEXPIRE', listing, last_expiry - now + 1000)
return reply({})
