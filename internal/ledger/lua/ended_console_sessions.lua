-- Adds to the console's ended sessions, and reads them all. The input maps each name to a time until which it is kept.
local key = P .. 'ended-sessions'
for name, time in pairs(input or {}) do redis.call('ZADD', key, 'GT', time, name) end
redis.call('ZREMRANGEBYSCORE', key, '-inf', now - 3600000) -- the hour allows for the instances' clocks
local entries, ended = redis.call('ZRANGE', key, 0, -1, 'WITHSCORES'), {}
for i = 1, #entries, 2 do ended[#ended + 1] = {name = entries[i], value = tonumber(entries[i + 1])} end
return reply({ended = ended})
