-- Makes tombstones, and says when they may go. A script that uses this calls begin_burials first.
-- Its inputs are retention, and passed: a time before which every publish has landed and every message that came up is settled.
local passed, longest_tier

local function begin_burials()
  passed, longest_tier = input.passed, LONGEST_HOP
  for _, since in ipairs(redis.call('HMGET', P .. 'mend', 'wanted', 'running')) do
    if since then passed = math.min(passed, tonumber(since)) end -- the exhausted queue may still hold a copy
  end
  for _, tier in ipairs(redis.call('ZRANGE', P .. 'tiers', 0, -1)) do longest_tier = math.max(longest_tier, tonumber(tier)) end
end

local function is_past(time) return time + grace < passed end

-- A tombstone goes in two steps, because a broker's alarm can keep a publish back for any length of time, and the message
-- then still waits its whole tier. First the time at which the record ended must pass: no more of its messages can land.
-- Only then does `wait` begin, which is the longest that one of them can stay in a tier.
local EPOCH, AFTER, WAIT, FINISHED = 2, 6, 7, 9
local function age(t)
  if is_past(t[AFTER]) and t[WAIT] > 0 then t[AFTER], t[WAIT] = now + t[WAIT], 0 end
  return t
end

-- Returns the time that must be past before anything more happens to a tombstone.
local function next_step(t) return math.max(t[AFTER], t[EPOCH] + t[FINISHED] + input.retention) end

local function bury(r)
  -- A rung's tier may be up to a second longer than what was left of its wait.
  local wait = math.min(math.max(r.horizon - math.floor(r.created / 1000), 0) + 1000, longest_tier)
  local t = age({r.state == 'cancelled', r.epoch, r.step, r.digest, r.owner, math.max(r.finished, r.lease_end), wait,
    r.created - r.epoch * 1000, r.finished - r.epoch, r.attempts, r.rung})
  local shard = shard_of(r.id)
  redis.call('HSET', P .. 't:' .. shard, r.id, cmsgpack.pack(t))
  redis.call('ZADD', P .. 'tombstones', 'LT', next_step(t), shard)
end

local function delete(r)
  index(r, false, true)
  redis.call('DEL', P .. 'r:' .. r.id, P .. 'd:' .. r.id, P .. 'h:' .. r.id)
end

