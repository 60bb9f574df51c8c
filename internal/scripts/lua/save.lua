-- Changes a record, and keeps every index, counter and line in step with it.

-- Returns what save needs to know of how a record was before a change.
local function snapshot(r)
  if not r then return nil end
  local was = {
    id = r.id, state = r.state, epoch = r.epoch, step = r.step, due = r.due, rung = r.rung, host = r.host, profile = r.profile,
    merchant = r.merchant, outcome = r.outcome, held = r.held, lease = r.lease, lease_end = r.lease_end, digest = r.digest,
    wait = r.wait,
  }
  if r.after then was.after, was.owner, was.created = r.after, r.owner, r.created end
  return was
end

-- Lists a record in the indexes, or takes it out of them.
local function index(r, listed, with_reference)
  local score = listed and r.created
  stage('state:' .. r.state, r.id, score)
  stage('by-host:' .. r.state .. ':' .. r.host, r.id, score)
  if r.merchant ~= '' then stage('by-merchant:' .. r.state .. ':' .. r.merchant, r.id, score) end
  if with_reference and r.reference ~= '' then stage('by-reference:' .. r.reference, r.id, score) end
end

-- Names the counter that a record adds to, and its entry there.
local function bucket(r)
  if r and r.state == 'pending' then return 'rungs', string.format('%d ', r.rung) .. r.profile end
  if r and r.state == 'exhausted' then return 'causes', r.outcome .. ' ' .. r.host end
end

-- Names a record's entry in the counter `waits`, which tells apart those that one rung holds under different ladders.
local function wait_bucket(r) return r and r.wait ~= 0 and string.format('%d %d ', r.rung, r.wait) .. r.profile or nil end

local function set_wait(r, wait) r.wait = wait ~= 0 and may_store_newer_fields() and wait or 0 end

-- Counts under a name in `totals` the records of which something is true.
local function recount_total(name, is, was)
  if is ~= was then stage_count('totals', name, is and 1 or -1) end
end

local function recount(r, was)
  if r.after or (was and was.after) then recount_total('followers', r.held == 'after', was ~= nil and was.held == 'after') end
  if r.owner == RESULTS_OWNER then recount_total('results', r.state == 'pending', was ~= nil and was.state == 'pending') end
  local wait, old_wait = wait_bucket(r), wait_bucket(was)
  if wait ~= old_wait then
    if old_wait then stage_count('waits', old_wait, -1) end
    if wait then stage_count('waits', wait, 1) end
  end
  if not was or r.epoch ~= was.epoch or r.step ~= was.step or r.state == 'exhausted' then
    local counter, name = bucket(r)
    local old_counter, old_name = bucket(was)
    if old_name then stage_count(old_counter, old_name, -1) end
    if name then stage_count(counter, name, 1) end
  end
  local held, was_held = r.held ~= '' and r.host, was and was.held ~= '' and was.host or false
  if held ~= was_held then
    if was_held then count('held', was_held, -1) count('totals', 'held', -1) end
    if held then count('held', held, 1) count('totals', 'held', 1) end
  end
end

-- Names the records of one owner that wait for the same predecessor.
local function followers_of(id, owner) return id .. ' ' .. owner end

local function waiting_since(r) return math.ceil(r.created / 1000) end

-- A pending record stands in one line, scored by when it may be started from Redis. That is its host's line, unless it
-- lacks a profile or a key, or waits for a predecessor. Then it stands with those that wait for the same, out of the others' way.
local function place(r)
  if not r or r.state ~= 'pending' or r.digest == DAMAGED then return end
  if r.held == 'profile' then return 'aside', r.profile, r.due end
  if r.held == 'key' then return 'aside', r.profile .. '/' .. r.merchant, r.due end
  if r.held ~= '' and waits_for_seal(r.held) then return 'aside', r.held, r.due end
  if r.held == 'after' then return 'follower', followers_of(r.after, r.owner), waiting_since(r) end
  if r.lease ~= '' then return 'line', r.host, r.lease_end end
  return 'line', r.host, r.held ~= '' and r.due or r.due + grace
end

local function requeue(r, was)
  local kind, name, start = place(r)
  local old_kind, old_name, old_start = place(was)
  local moved = kind ~= old_kind or name ~= old_name
  if moved and old_kind then stage_in_line(old_kind, old_name, r.id, false) end
  if kind and (moved or start ~= old_start) then stage_in_line(kind, name, r.id, start) end
end

-- Returns the groups that wait for a record, as of the last flush.
-- The set `follower-owners` has each owner that has ever had a follower. Their names are those of the tokens, so they are few.
local function groups_following(r)
  local groups = {}
  for _, owner in ipairs(redis.call('SMEMBERS', P .. 'follower-owners')) do
    local group = followers_of(r.id, owner)
    if redis.call('ZSCORE', P .. 'followers', group) then groups[#groups + 1] = group end
  end
  return groups
end

-- An end only flags the followers, of which there may be too many for one script.
local function flag_followers(r)
  if not in_use('followers') then return end
  for _, group in ipairs(groups_following(r)) do
    r.followed = true
    redis.call('ZADD', P .. 'followers', 0, group)
  end
end

-- Takes the record's snapshot from before the change, or nil for a new record.
local function save(r, was)
  if not was or was.state ~= r.state or was.host ~= r.host then
    if was then index(was, false) end
    index(r, true, not was)
  end
  recount(r, was)
  requeue(r, was)
  if was and (r.epoch ~= was.epoch or r.step ~= was.step) then
    stage('unqueued', mark(was), false)
    if was.state == 'exhausted' then note_stale_exhausted() end
  end
  if r.queued == false then stage('unqueued', mark(r), now) end
  if r.state ~= 'pending' and (not was or r.state ~= was.state or r.epoch ~= was.epoch) then
    if is_final(r) or in_use('archive') then stage_finished(r.id) end -- an exhausted record is listed only to be archived
  end
  r.packed = encode(r)
  redis.call('SET', P .. 'r:' .. r.id, r.packed)
  if r.state ~= 'pending' then flag_followers(r) end
  if r.has_just_ended then keep_result(r) end
end

-- Starts a new version in the given state. Its message is still to be published, unless the state is final.
local function advance(r, state)
  r.state, r.step, r.held = state, r.step + 1, ''
  r.queued = is_final(r)
  r.finished = state == 'pending' and 0 or now
  if state ~= 'pending' then
    r.wait, r.has_just_ended = 0, true
    if r.caught_up then r.caught_up = nil end -- even a nil takes up a key
  end
  -- No message of this record reaches a worker later than its horizon.
  r.horizon = math.max(r.horizon, state == 'pending' and r.due or now)
end

-- The input alert has the exhaustion counted for the alert webhook, which first gathers the host's others.
local function exhaust(r)
  local GATHERING = 5000
  advance(r, 'exhausted')
  if input.alert then
    count('alert-counts', r.host, 1)
    redis.call('ZADD', P .. 'alerts', 'NX', now + GATHERING, r.host)
  end
end

local function begin_epoch(r)
  r.epoch, r.step, r.interruptions = math.max(r.epoch + 1, now), -1, 0
end

-- Counts an attempt that Redial itself cut short. Those use no rung, so without a limit a notification
-- that kills its worker, or that can never be signed, would never end. Returns whether this exhausted it.
local function count_interruption(r)
  local LIMIT = 10
  r.interruptions = r.interruptions + 1
  if r.interruptions < LIMIT then return false end
  r.error = 'set aside: Redial was interrupted during ' .. LIMIT .. ' attempts in a row'
  exhaust(r)
  return true
end

