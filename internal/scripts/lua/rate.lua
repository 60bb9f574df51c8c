-- Takes up to `wanted` starts from a host's allowance of `rate` a second, shared by all instances.
-- Returns how many it got, and the milliseconds until the next. A tenth of a second's worth may go at once.
local function take_starts(host, rate, wanted)
  if rate == 0 then return wanted, 0 end
  local key, gap, burst = P .. 'rate:' .. host, 1000000 / rate, 100000
  -- The next start is never further ahead than a burst and a gap, unless Redis's clock has stepped back since it was set.
  local stored = tonumber(redis.call('GET', key) or 0)
  local next_start = stored <= now_us + burst + gap + 1000 and math.max(stored, now_us) or now_us
  local got = math.max(0, math.min(wanted, math.floor((now_us + burst - next_start) / gap) + 1))
  next_start = math.ceil(next_start + got * gap)
  local ahead = math.ceil((next_start - now_us) / 1000)
  if got > 0 then redis.call('SET', key, next_start, 'PX', ahead + 1) end
  return got, math.max(0, ahead - burst / 2000)
end

