-- Lets one instance at a time rotate the exhausted queue, and only when that is worth its cost.
-- Inputs: step (want, begin, renew or end), token. Results: the fields of Go's Mending.
local LOCK, SMALL_QUEUE, STALE_SHARE, LULL, LONGEST_WAIT = 10000, 1000, 1 / 20, 1000, 600000
local key = P .. 'mend'
local token, expiry, wanted, running, urgent, stale, stale_at =
  unpack(redis.call('HMGET', key, 'token', 'expiry', 'wanted', 'running', 'urgent', 'stale', 'stale_at'))
local exhausted = redis.call('ZCARD', P .. 'state:exhausted')
stale = wanted and tonumber(stale) or 0

-- A rotation publishes the whole queue again. A missing copy cannot wait, but a few stale messages in a long queue can.
-- So can many, while a bulk change is still adding to them: the rotation would publish what is about to be dropped.
local function is_due()
  if running then return true end -- one that never ended is taken over
  local depth = exhausted + stale
  local many_and_no_more = stale >= depth * STALE_SHARE and math.abs(now - (stale_at or 0)) >= LULL
  return wanted and (urgent or depth <= SMALL_QUEUE or many_and_no_more or math.abs(now - wanted) >= LONGEST_WAIT)
end
-- A lock that ends later than a new one would was taken before Redis's clock stepped back.
local is_locked = expiry and tonumber(expiry) > now and tonumber(expiry) <= now + LOCK

local mine = token == input.token
if input.step == 'want' then
  want_mend_now()
elseif input.step == 'begin' and not mine and not is_locked and is_due() then
  -- What is wanted from here on needs another rotation.
  mine = true
  redis.call('HSET', key, 'token', input.token, 'running', running or wanted)
  redis.call('HDEL', key, 'wanted', 'urgent', 'stale', 'stale_at')
elseif urgent and not wanted then -- an instance of the first release made the rotation, and left this field behind
  redis.call('HDEL', key, 'urgent')
end
if mine and input.step == 'end' then
  redis.call('HDEL', key, 'token', 'expiry', 'running')
elseif mine then
  redis.call('HSET', key, 'expiry', now + LOCK)
end
return reply({
  mine = mine, running = running ~= false, urgent = redis.call('HEXISTS', key, 'urgent') == 1,
  exhausted = exhausted, stale = stale,
  unqueued = redis.call('ZCARD', P .. 'unqueued') + redis.call('SCARD', P .. 'damaged'),
})
