-- Makes some waiting records due for an extra attempt: the oldest of each host that is back, and one as the probe of each
-- that is failing. Their lines then start them. failing.lua has the lists that it goes by.
-- Inputs: the fields of Go's CatchUpRules. Results: hosts, whose lines have new work; more.
local PAGE, SOON, LONGEST_SLEEP = 100, 1000, 10000
local next_pass = now + 1
local budget, woken = 250, {}

-- Returns a record only if it waits for a retry under a profile with catch_up.
local function read_waiting(id)
  budget = budget - 1
  local r = read(id)
  if not r or r.state ~= 'pending' or not input.profiles[r.profile] then return nil end
  local has_failed = r.rung > 0 or r.attempts > 0 -- perhaps in another notifier
  return has_failed and r.wait ~= SCHEDULED and r or nil
end

local function is_idle(r) return r.due > now and r.held == '' and r.lease == '' and not waits_for_predecessor(r) end

-- A line is ordered by the due time, so the older of one batch are made due a little earlier.
local function bring_forward(r, place_in_page)
  local was = snapshot(r)
  r.resume, r.due, r.held = r.due, now - PAGE + place_in_page, 'busy'
  save(r, was)
  woken[#woken + 1] = r.host
end

local function pending_between(host, from, to)
  return redis.call('ZRANGE', P .. 'by-host:pending:' .. host, from, to, 'BYSCORE', 'LIMIT', 0, PAGE, 'WITHSCORES')
end

-- Goes on through what was pending when the host came back. Returns when to look at the host again.
local function catch_up(host, back_at)
  -- What is due goes first. And were extra attempts to gather in the line, they would leave it faster than the rate.
  if redis.call('ZCOUNT', P .. 'line:' .. host, '-inf', now) > 0 then return next_pass end
  local key = P .. 'host:' .. host
  local page = pending_between(host, redis.call('HGET', key, 'caught_up_to') or 0, (back_at + 1) * 1000)
  for i = 1, #page, 2 do
    redis.call('HSET', key, 'caught_up_to', page[i + 1])
    local r = read_waiting(page[i])
    -- A request that began while the host was down may yet fail, and its record would then have been passed over.
    if r and r.lease_end > now and not is_catching_up(r) then return next_pass end
    if r and r.caught_up ~= r.rung + 1 and is_idle(r) then
      local allowed, until_next = take_starts('catch-up ' .. host, input.rate, 1)
      if allowed == 0 then return now + math.max(until_next, 1) end
      r.caught_up = r.rung + 1
      bring_forward(r, (i + 1) / 2)
      redis.call('HINCRBY', key, 'tried', 1)
    end
  end
  if #page < 2 * PAGE then redis.call('ZREM', P .. 'catching-up', host) end
  return now
end

-- Gives the next waiting record its turn as the probe. Any other attempt at the host serves as one too.
local function probe(host)
  local key = P .. 'host:' .. host
  local attempted_at, probed_at, cursor, has_wrapped = unpack(redis.call('HMGET', key, 'at', 'probed_at', 'probe_cursor', 'probe_wrapped'))
  if not attempted_at then return forget_trouble(host) end
  local latest = math.max(tonumber(attempted_at), tonumber(probed_at or 0))
  if math.abs(now - latest) < input.probe_interval then return latest + input.probe_interval end

  local function end_search()
    redis.call('HSET', key, 'probed_at', now)
    redis.call('HDEL', key, 'probe_wrapped')
    return now + input.probe_interval
  end
  local page = pending_between(host, '(' .. (cursor or 0), '+inf')
  for i = 1, #page, 2 do
    redis.call('HSET', key, 'probe_cursor', page[i + 1])
    local r = read_waiting(page[i])
    if r and is_idle(r) then
      bring_forward(r, PAGE)
      return end_search()
    end
  end
  if #page == 2 * PAGE then return now end
  if has_wrapped then return end_search() end -- nothing waits that could be the probe
  redis.call('HSET', key, 'probe_cursor', 0, 'probe_wrapped', 1)
  return now
end

-- Returns when to look at the host again, or nil if it is neither failing nor catching up.
local function look_at(host)
  local since, back_at = tonumber(redis.call('ZSCORE', P .. 'failing', host)), tonumber(redis.call('ZSCORE', P .. 'catching-up', host))
  if not since and not back_at then return nil end
  if redis.call('SISMEMBER', P .. 'paused', host) == 1 then return now + SOON end
  local asked_for = tonumber(redis.call('GET', P .. 'retry-after:' .. host))
  if asked_for then return math.max(asked_for, next_pass) end
  if since and now - since >= input.failing_after then
    redis.call('ZREM', P .. 'catching-up', host) -- those that it had not reached keep their attempt for the host's next return
    return probe(host)
  end
  return back_at and catch_up(host, back_at) or since + input.failing_after
end

for _, host in ipairs(redis.call('ZRANGE', P .. 'watched', '-inf', now, 'BYSCORE', 'LIMIT', 0, budget)) do
  local next_look = look_at(host)
  stage('watched', host, next_look and math.min(next_look, now + LONGEST_SLEEP) or false) -- a reload may shorten the intervals
  budget = budget - 1
  if budget <= 0 then break end
end
return reply({hosts = woken, more = budget <= 0})
