-- Follows which hosts have had only failures, for catch_up.lua and for the hosts' page.
--
-- `failing` lists those hosts by their first failure, and `catching-up` those that are back by when they returned.
-- `watched` lists both kinds by when catch_up.lua is to look at them. The rest is in each host's own hash.
local function forget_trouble(host)
  for _, set in ipairs({'failing', 'catching-up', 'watched'}) do redis.call('ZREM', P .. set, host) end
end

local function begin_catch_up(host)
  redis.call('ZADD', P .. 'catching-up', now, host)
  redis.call('HSET', P .. 'host:' .. host, 'caught_up_to', 0, 'tried', 0)
  redis.call('ZADD', P .. 'watched', now, host)
end

-- Takes a tally of the attempts that were made at a time. Inputs: failing_after; catch_up, whether any profile has it.
local function follow_failures(host, tally, at)
  local since = tally.acknowledged > 0 and tonumber(redis.call('ZSCORE', P .. 'failing', host))
  if since then
    redis.call('ZREM', P .. 'failing', host)
    if input.catch_up and at - since >= input.failing_after then
      begin_catch_up(host)
    elseif not redis.call('ZSCORE', P .. 'catching-up', host) then
      forget_trouble(host)
    end
  end
  if tally.failed_last and redis.call('ZADD', P .. 'failing', 'NX', at, host) == 1 then
    redis.call('ZADD', P .. 'watched', 'LT', at + input.failing_after, host)
  end
end

-- A host's hash expires a day after its last attempt, and nothing else would take the host off these lists.
local function forget_some_silent_hosts()
  for _, host in ipairs(redis.call('ZRANDMEMBER', P .. 'watched', 20)) do
    if redis.call('EXISTS', P .. 'host:' .. host) == 0 then forget_trouble(host) end
  end
end

