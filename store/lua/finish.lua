-- Records an attempt and moves the ladder, if the attempt's lease and version still stand.
-- Inputs: id, digest, state, epoch, step as leased; url; wait (before the next rung); rung (that wait without jitter or Retry-After);
-- retry_after (for which catch-up leaves the host alone); outbox_limit;
-- last (no rung is left); same_rung (it waits on this rung again); stop (exhaust it whatever is left);
-- alert (count an exhaustion for the alert webhook); unsent (the request never left); and then the event's fields.
-- Verdicts: climbed (the record waits on its next rung), done, missing, conflict.
local EVENT_NUMBER, EVENT_OUTCOME = 2, 5
input = reused_input
input.id, input.digest, input.state, input.epoch, input.step,
  input.url, input.wait, input.rung, input.retry_after, input.outbox_limit, input.last, input.same_rung, input.stop, input.alert, input.unsent = ...
input.event = {select(16, ...)}
input.outcome, input.error = input.event[EVENT_OUTCOME], input.event[EVENT_ERROR]
local r = load_or_tombstone(input.id)
local was, verdict = snapshot(r), judge(r)
if verdict == 'missing' or verdict == 'conflict' then return answer(verdict) end
if r.buried or r.digest == DAMAGED then return answer('done', r) end

local token = input.event[EVENT_TOKEN]
local has_lease = r.lease == token
if not has_lease and (input.unsent or remembers(r, token)) then return answer('done', r) end
if has_lease then r.lease, r.lease_end = '', 0 end

if input.unsent then -- the attempt is given back, as if it had never been leased
  r.attempts = r.attempts - 1
  if not verdict then r.held, r.error = 'busy', input.error end
  save(r, was)
  return answer('done', r)
end

if input.retry_after > 0 then redis.call('SET', P .. 'retry-after:' .. r.host, now + input.retry_after, 'PX', input.retry_after) end

-- An event names its URL only where the retargets around it do not tell. The caller has set that of a standing move.
local same_target = input.epoch >= r.retargeted
if not same_target then input.event[EVENT_URL] = input.url end
remember(r, input.event)
r.attempts = math.max(r.attempts, input.event[EVENT_NUMBER]) -- Redis may have lost the lease that counted it

local result = 'done'
if input.outcome == 'acknowledged' then
  if same_target and r.state ~= 'delivered' then
    r.outcome, r.error, r.operator, r.resume = input.outcome, '', false, 0
    advance(r, 'delivered')
  end
elseif has_lease and not verdict then
  r.outcome, r.error = input.outcome, input.error
  if input.outcome == 'interrupted' then
    if not count_interruption(r) then r.held = 'busy' end
  elseif is_catching_up(r) and not input.stop then
    -- The record keeps its version, so the message that waits in its rung's tier is still its timer.
    -- If that time has come meanwhile, the message has been parked, and the line must start the attempt.
    r.due, r.held, r.resume, r.interruptions = r.resume, r.resume <= now and 'busy' or '', 0, 0
  elseif r.resume > 0 and not input.stop then -- an operator's extra attempt: back to its place
    r.due, r.operator, r.resume, r.interruptions = math.max(r.resume, now), false, 0, 0
    advance(r, 'pending')
  elseif input.last or input.stop then
    r.operator, r.resume, r.interruptions = false, 0, 0
    exhaust(r)
  else
    r.due, r.rung, r.operator, r.interruptions = now + input.wait, r.rung + (input.same_rung and 0 or 1), false, 0
    set_wait(r, input.rung)
    advance(r, 'pending')
    result = 'climbed'
  end
end
save(r, was)
return answer(result, r)
