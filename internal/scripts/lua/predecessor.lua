-- A record with `after` is not sent while its predecessor is pending. All of this is format 2.
--
-- It waits in the line follower:GROUP, with the others of its owner that name the same id. The sorted set `followers` lists
-- the groups by when each is to be looked at; release_followers.lua does that.

-- One producer's record never waits for another's. A record with no owner is not known to be another's.
local function can_follow(owner, predecessor) return owner == predecessor.owner or owner == '' or predecessor.owner == '' end

-- Returns a time before which Redis may have forgotten changes that are still in the tiers, or nil if it has forgotten none.
-- A loss is noted only by the next heartbeats. Until then it shows in a record that was rebuilt just now.
local function forgetful_before()
  local TIME_TO_NOTICE = 5000
  local lost_at, restored_at = unpack(redis.call('HMGET', P .. 'namespace', 'redis_lost_at', 'restored_at'))
  return tonumber(lost_at) or math.abs(now - (restored_at or 0)) < TIME_TO_NOTICE and tonumber(restored_at) or nil
end

-- With hardly any heartbeats, Redis may have been emptied a moment ago.
local function is_new()
  local BEATS_TO_NOTICE = 3
  return tonumber(redis.call('HGET', P .. 'namespace', 'beats') or 0) < BEATS_TO_NOTICE
end

-- Returns how a predecessor stands, and its record if that is known:
--   pending, or ended;
--   unknown, as another producer's is too;
--   unsure, while it may be pending, and nothing would flag its followers if it turned out not to be.
local function standing_of(id, owner)
  local predecessor = read(id) or load_tombstone(id)
  if predecessor and predecessor.digest == DAMAGED then return predecessor.state == 'pending' and 'unsure' or 'ended', predecessor end
  if not predecessor or not can_follow(owner, predecessor) then return (forgetful_before() or is_new()) and 'unsure' or 'unknown' end
  -- The exhausted queue keeps the old message of a replayed notification for a while, and that is the first to rebuild it.
  if predecessor.state == 'exhausted' and predecessor.finished < (forgetful_before() or 0) then return 'unsure', predecessor end
  return predecessor.state == 'pending' and 'pending' or 'ended', predecessor
end

-- Reports whether a record must wait, and returns its predecessor if that is known. One that is not may be on its way.
local function waits_for_predecessor(r)
  if not r.after then return false end
  local standing, predecessor = standing_of(r.after, r.owner)
  if standing == 'unknown' then return waiting_since(r) + grace > now end
  return standing ~= 'ended', predecessor
end
