-- Returns some records to their hosts' lines that need no longer wait for their predecessor. Results: hosts, more.
local NEVER, budget, hosts = '+inf', 250, {}

-- Releases those of a group that have waited since a time, oldest first.
local function release(group, since)
  for _, id in ipairs(redis.call('ZRANGE', P .. 'follower:' .. group, '-inf', since, 'BYSCORE', 'LIMIT', 0, budget)) do
    budget = budget - 1
    stage_in_line('follower', group, id, false) -- even one that is damaged, or it would stay at the front for ever
    local r = read(id)
    if place(r) == 'follower' then
      local was = snapshot(r)
      r.held, hosts[#hosts + 1] = 'busy', r.host
      save(r, was)
    end
  end
  flush()
end

-- Returns when the group is to be looked at again. The end of its predecessor brings that forward.
local function look_at(group)
  local standing = standing_of(group:match('^(%S+) (.*)$'))
  if standing == 'pending' then return NEVER end
  -- All the unsure together cost at most a thousand looks a second.
  if standing == 'unsure' then return now + math.max(1000, redis.call('ZCARD', P .. 'followers')) end
  release(group, standing == 'ended' and '+inf' or now - grace)
  local oldest = redis.call('ZRANGE', P .. 'follower:' .. group, 0, 0, 'WITHSCORES')[2]
  if not oldest then return false end
  return standing == 'ended' and now or oldest + grace
end

for _, group in ipairs(redis.call('ZRANGE', P .. 'followers', '-inf', now, 'BYSCORE', 'LIMIT', 0, budget)) do
  stage('followers', group, look_at(group))
  budget = budget - 1
  if budget <= 0 then break end
end
return reply({hosts = hosts, more = budget <= 0})
