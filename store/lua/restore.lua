-- Rebuilds a record from a message, if Redis has forgotten it, has it damaged, or is behind the message.
-- Inputs: the record, and the document. Verdicts: restored; done, if the record has caught up meanwhile.
local r = import(...)
input = r
local old = load_or_tombstone(r.id)
local verdict = judge(old)
if verdict ~= 'missing' and (verdict or not needs_repair(old)) then return answer('done') end

-- A stand-in knows only its state. The rest of what the indexes and counters have of it is best guessed from the message.
local function presumed_snapshot()
  local was = snapshot(r)
  local function waits_in(line) return tonumber(redis.call('ZSCORE', P .. line, r.id)) end
  was.state, was.epoch, was.due = old.state, 0, -1
  was.held = waits_in('aside:' .. r.profile) and 'profile' or waits_in('aside:' .. r.profile .. '/' .. r.merchant) and 'key'
    or r.after and waits_in('follower:' .. followers_of(r.after, r.owner)) and 'after' or waits_in('line:' .. r.host) == r.due and 'busy' or ''
  return was
end

local was
if not verdict then -- only the document is damaged
  was = snapshot(old)
  was.due, was.lease_end = -1, -1 -- so that it returns to its line, which it left when it was set aside
  old.head_size = r.head_size
  r = old
else
  r.held, r.lease, r.lease_end, r.retargeted = '', '', 0, r.epoch
  r.horizon = math.max(r.due, now)
  redis.call('HSET', P .. 'namespace', 'restored_at', now)
  if r.state == 'pending' and r.rung == 0 and r.attempts == 0 and r.due > now then set_wait(r, SCHEDULED) end
  if old and old.buried then
    redis.call('HDEL', P .. 't:' .. shard_of(r.id), r.id)
  elseif old then
    was = old.digest == DAMAGED and presumed_snapshot() or snapshot(old)
    r.created, r.last, r.lease, r.lease_end, r.unknown = old.created, old.last, old.lease, old.lease_end, old.unknown
    r.attempts = math.max(r.attempts, old.attempts)
    if old.digest ~= DAMAGED then r.horizon = math.max(r.horizon, old.horizon) end
  end
end
redis.call('SREM', P .. 'damaged', r.id)
redis.call('SET', P .. 'd:' .. r.id, document)
save(r, was)
return answer('restored')
