-- An operator's retry, retarget or cancel: a new epoch, which makes every earlier message stale.
-- Inputs: id, event, cancel; only_state (some states, with commas) and only_epoch, which the record must still have;
-- at_now, pin, pin_entry, lacks_means, host, host_as_of and outbox_limit, as in Go's Operation. For a retarget also retarget, head_size and epoch
-- (that of the record whose document was changed), and the new document.
-- Verdicts: done, missing, skipped (not as expected), conflict (delivered), stale (changed meanwhile).
local r = load(input.id)
local was = snapshot(r)

-- The change and its count are one step, so a run's tally is true whatever becomes of this reply.
-- A run needs no record back, and sending it would slow a large one.
local function conclude(verdict)
  if input.pin == '' then return answer(verdict, r) end
  local is_counted = strike_off(input.pin, input.pin_entry, verdict == 'done' and 'changed' or 'skipped')
  if is_counted and verdict == 'done' and not input.cancel and (input.lacks_means or redis.call('SISMEMBER', P .. 'paused', r.host) == 1) then
    add_to_tally(input.pin, 'held', 1)
  end
  return answer(verdict)
end

-- A record that is to be retried may be in the archive, so its caller decides what a pin counts it as.
if not r then return input.cancel and conclude('missing') or answer('missing') end
-- An earlier run of this script would have begun a new epoch.
if r.epoch ~= input.only_epoch and remembers(r, input.event[EVENT_TOKEN]) then return answer('done', r) end
if input.only_state ~= '' and not input.only_state:find(r.state, 1, true) then return conclude('skipped') end
if input.only_epoch and r.epoch ~= input.only_epoch then return conclude('skipped') end

if input.cancel then
  if is_final(r) then return conclude(r.state == 'delivered' and 'conflict' or 'skipped') end
  begin_epoch(r)
  advance(r, 'cancelled')
else
  if r.digest == DAMAGED or r.erased or (input.retarget and r.epoch ~= input.epoch) then return answer('stale', r) end
  if r.state ~= 'pending' then
    r.rung, r.resume = 0, 0
  elseif r.resume == 0 then
    r.resume = r.due
  end
  r.due, r.operator = now, true
  begin_epoch(r)
  advance(r, 'pending')
  local is_moved_since = input.host_as_of > 0 and r.retargeted > input.host_as_of
  if input.host ~= '' and not is_moved_since then r.host = input.host end
  if input.retarget then
    r.head_size, r.retargeted = input.head_size, r.epoch
    redis.call('SET', P .. 'd:' .. r.id, document)
  end
end
if input.at_now then input.event[EVENT_AT] = now end
remember(r, input.event)
save(r, was)
return conclude('done')
