-- Takes the oldest ids that may be started from a host's line, and keeps other claims off them for a moment.
-- Inputs: host, limit, rate; max_bytes, the largest document that the caller has room for.
-- Results: ids; wait, if only the rate limit holds more back; next_bytes, if a larger document does.
local RESERVATION = 5000
local line, ids, wait = P .. 'line:' .. input.host, {}, 0
if redis.call('SISMEMBER', P .. 'paused', input.host) == 1 then
  redis.call('ZADD', P .. 'lines', 'XX', '+inf', input.host)
  return reply({})
end

local ready = redis.call('ZRANGE', line, '-inf', now, 'BYSCORE', 'LIMIT', 0, input.limit)
local fitting, next_bytes = #ready, 0
for i, id in ipairs(ready) do
  local size = document_size(id)
  if size > input.max_bytes then
    fitting, next_bytes = i - 1, size
    break
  end
end
if fitting > 0 then
  local allowed, until_next = take_starts(input.host, input.rate, fitting)
  for i = 1, allowed do
    ids[i] = ready[i]
    redis.call('ZADD', line, now + RESERVATION, ready[i])
  end
  if allowed < fitting then wait = math.max(until_next, 1) end
end

local head = redis.call('ZRANGE', line, 0, 0, 'WITHSCORES')
if #head == 0 then
  redis.call('ZREM', P .. 'lines', input.host)
else -- no earlier than now, so that hosts with work take turns
  redis.call('ZADD', P .. 'lines', math.max(tonumber(head[2]), now), input.host)
end
return reply({ids = ids, wait = wait, next_bytes = next_bytes})
