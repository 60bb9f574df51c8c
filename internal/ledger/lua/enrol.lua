-- Checks that the caller's database is the namespace's, and lets one instance at a time copy to it.
-- Inputs: the fields of Go's Enrolment. Results: those of EnrolResult.
local TURN = 5000
local key = P .. 'archive'
local identity, name, commits, holder, expiry, lapsed = unpack(redis.call('HMGET', key, 'identity', 'name', 'commits', 'holder', 'expiry', 'lapsed'))

-- Has everything copied again that is still whole in Redis.
local function begin_generation()
  local backlog = redis.call('LLEN', P .. 'finished') + redis.call('ZCARD', P .. 'state:exhausted')
  redis.call('HSET', key, 'identity', input.identity, 'name', input.name, 'commits', input.commits,
    'since', now, 'backlog', backlog, 'copied', 0, 'walk', '-inf')
  redis.call('HINCRBY', key, 'generation', 1)
  redis.call('HDEL', key, 'lapsed')
end

-- A copy has the identity of its original. It is told apart once the original has gone on without it.
-- A database that is behind under the same name has been restored.
local is_behind = input.commits < tonumber(commits or 0)
if identity ~= input.identity or (is_behind and name ~= input.name) then
  if not input.adopt and (identity or not input.may_be_first) then
    return reply({foreign = true, name = name or '', lacks = identity == input.identity and tonumber(commits) or 0})
  end
  begin_generation()
  is_behind = false
elseif lapsed then
  begin_generation()
end
if input.instance == '' then return reply({}) end

-- A turn that ends later than a new one would was taken before Redis's clock stepped back.
local is_taken = holder and tonumber(expiry) > now and tonumber(expiry) <= now + TURN and redis.call('HEXISTS', P .. 'instances', holder) == 1
if holder ~= input.instance and is_taken then return reply({}) end
redis.call('HSET', key, 'holder', input.instance, 'expiry', now + TURN, 'name', input.name)
if not is_behind then return reply({has_turn = true}) end
-- The last holder may have committed since the caller looked. The caller's next look can be trusted.
if holder ~= input.instance then return reply({}) end
begin_generation()
redis.call('HSET', key, 'restored_at', now)
return reply({has_turn = true, was_restored = true})
