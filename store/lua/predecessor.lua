-- A record with `after` is not sent while its predecessor is pending. All of this is format 2.
--
-- It waits in the line follower:GROUP, with the others of its owner that name the same id. The sorted set `followers` lists
-- the groups by when each is to be looked at; release_followers.lua does that.

-- One producer's record never waits for another's. A record with no owner is not known to be another's.
local function can_follow(owner, predecessor) return owner == predecessor.owner or owner == '' or predecessor.owner == '' end

-- Returns 'pending', 'ended' or 'unknown', and the predecessor if it is known. To a producer, another's record is unknown.
local function standing_of(id, owner)
  local predecessor = read(id) or load_tombstone(id)
  if not predecessor or not (can_follow(owner, predecessor) or predecessor.digest == DAMAGED) then return 'unknown' end
  return predecessor.state == 'pending' and 'pending' or 'ended', predecessor
end

-- Reports whether a record that Redis lacks may be pending all the same, with its message still in a tier.
-- A loss is noted only by the next heartbeats. Until then it shows in that there have been hardly any, or in a rebuilt record.
local function may_have_forgotten()
  local BEATS_TO_NOTICE, TIME_TO_NOTICE = 3, 5000
  local lost_at, beats, restored_at = unpack(redis.call('HMGET', P .. 'namespace', 'redis_lost_at', 'beats', 'restored_at'))
  return lost_at or tonumber(beats or 0) < BEATS_TO_NOTICE or math.abs(now - (restored_at or 0)) < TIME_TO_NOTICE
end

-- Reports whether a record must wait, and returns its predecessor if that is known. One that is not may be on its way.
local function waits_for_predecessor(r)
  if r.after == '' then return false end
  local standing, predecessor = standing_of(r.after, r.owner)
  if standing == 'unknown' then return waiting_since(r) + grace > now or may_have_forgotten() end
  return standing == 'pending', predecessor
end

