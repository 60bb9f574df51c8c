-- Decides whether an attempt may start, and if so counts it and leases the record.
-- Inputs: id, digest, state, epoch, step; token; hold (why the caller cannot send now); duration;
-- body_size (of the message in hand, or 0); rate; claimed (from the line, with no message in hand); alert; outbox_limit;
-- host, moved_url and retired, which say what the standing rules make of its target.
-- Verdicts: leased; early; held, with how long to park the message; stale, missing, conflict.
input = reused_input
input.id, input.digest, input.state, input.epoch, input.step,
  input.token, input.hold, input.host, input.moved_url, input.duration, input.body_size, input.outbox_limit, input.rate,
  input.claimed, input.alert, input.retired = ...
local r = load_or_tombstone(input.id)
local was = snapshot(r)
local verdict = judge(r)
if verdict or r.state ~= 'pending' then return answer(verdict or 'stale', r) end
if not input.claimed then
  see_message(r)
  local SEAL = 48 -- Go's seal.Overhead, the bytes that sealing adds to a body; the record may be sealed while its message is not
  local excess = input.body_size > 0 and document_size(r.id) - r.head_size - input.body_size or 0
  local wrong_size = excess ~= 0 and excess ~= SEAL
  if wrong_size then redis.call('SADD', P .. 'damaged', r.id) end
  -- needs_repair may miss what was added just now, as it asks only once in a call whether anything is damaged.
  if wrong_size or needs_repair(r) then return answer('missing') end
end

if input.host ~= '' then r.host = input.host end
if input.retired and r.lease_end <= now then
  r.lease, r.lease_end, r.operator, r.resume = '', 0, false, 0
  r.outcome, r.error = 'retired', 'no request was made, because the config has retired the host ' .. r.host
  exhaust(r)
  save(r, was)
  return answer('stale', r)
end

if is_catching_up(r) and r.resume <= now and r.lease == '' then r.resume = 0 end -- the ladder's own attempt is due by now
if r.due > now then
  if r.held == '' then
    if r.host ~= was.host then save(r, was) end
    return answer('early', r)
  end
  r.due = now -- only what is due is ever held, so Redis's clock has stepped back
end

if r.wait == SCHEDULED and r.resume == 0 then r.wait = 0 end -- its time has come

if r.lease ~= '' and r.lease ~= input.token and r.lease_end <= now then
  r.lease, r.lease_end = '', 0
  r.outcome, r.error = 'interrupted', 'Redial was interrupted during the request, which may or may not have arrived'
  remember(r, {'', r.attempts, now, 0, r.outcome, 0, '', '', r.error, r.operator, input.moved_url, '', '', '', false, is_catching_up(r)})
  if count_interruption(r) then
    save(r, was)
    return answer('stale', r)
  end
end

local function begin_following(predecessor)
  redis.call('SADD', P .. 'follower-owners', r.owner)
  if not predecessor or not predecessor.after then return end
  -- The last member of a cycle to be held has a predecessor that has one too, and a follower. It starts the search for the cycle.
  flush()
  if #groups_following(r) > 0 then redis.call('SADD', P .. 'chained', r.id) end
end

-- Returns why the record must be held, or ''.
local function obstacle()
  if r.lease == input.token then return '' end
  if r.lease ~= '' then return 'busy' end
  if input.hold == 'profile' or input.hold == 'key' or (input.hold ~= '' and waits_for_seal(input.hold)) then return input.hold end
  local must_wait, predecessor = waits_for_predecessor(r)
  if must_wait then
    if was.held ~= 'after' then begin_following(predecessor) end
    return 'after'
  end
  if in_use('paused') and redis.call('SISMEMBER', P .. 'paused', r.host) == 1 then return 'paused' end
  if input.hold ~= '' or input.claimed or input.rate == 0 then return input.hold end
  -- Under a rate limit a message must not pass those already waiting.
  local waiting = redis.call('ZSCORE', P .. 'held', r.host)
  return (waiting or take_starts(r.host, input.rate, 1) == 0) and 'rate' or ''
end

-- A parked message is only the second copy. It stays away about as long as it is overdue, and longer when
-- many are held, so that all of them together come round at no more than some hundreds a second.
local function parking()
  local least = 3 * tonumber(redis.call('ZSCORE', P .. 'totals', 'held') or 0)
  local park = 5000
  for _, tier in ipairs({30000, 300000, 1800000, 3600000}) do
    if park < least or tier <= now - r.due then park = tier end
  end
  return park
end

r.held = obstacle()
if r.held ~= '' then
  local park = parking()
  if not input.claimed then r.horizon = math.max(r.horizon, now + park) end
  save(r, was)
  return answer('held', r, park)
end

if r.lease ~= input.token then r.attempts = r.attempts + 1 end
r.lease, r.lease_end = input.token, now + input.duration
save(r, was)
return answer('leased', r)
