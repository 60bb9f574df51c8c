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
  local standing, predecessor = standing_of(group:match('^(%S+) (.*)$'))
  if standing == 'pending' and predecessor.digest ~= DAMAGED then return NEVER end
  if standing == 'pending' or (standing == 'unknown' and may_have_forgotten()) then
    return now + math.max(1000, redis.call('ZCARD', P .. 'followers')) -- so that all groups together cost a thousand looks a second
  end
  local patience = standing == 'unknown' and grace or -math.huge
  release(group, now - patience)
  local oldest = redis.call('ZRANGE', P .. 'follower:' .. group, 0, 0, 'WITHSCORES')[2]
  return oldest and math.max(oldest + patience, now) or false
end

for _, group in ipairs(redis.call('ZRANGE', P .. 'followers', '-inf', now, 'BYSCORE', 'LIMIT', 0, budget)) do
  stage('followers', group, look_at(group))
  budget = budget - 1
  if budget <= 0 then break end
end
return reply({hosts = hosts, more = budget <= 0})
