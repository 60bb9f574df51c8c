-- Counts something that may be done only so often in any minute. Inputs: what, limit, token. Result: granted.
local MINUTE = 60000
local turns = P .. 'turns:' .. input.what
if redis.call('ZSCORE', turns, input.token) then return reply({granted = true}) end
redis.call('ZREMRANGEBYSCORE', turns, '-inf', now - MINUTE)
redis.call('ZREMRANGEBYSCORE', turns, now + MINUTE, '+inf') -- Redis's clock has stepped back since these
if redis.call('ZCARD', turns) >= input.limit then return reply({granted = false}) end
redis.call('ZADD', turns, now, input.token)
redis.call('PEXPIRE', turns, MINUTE)
return reply({granted = true})
