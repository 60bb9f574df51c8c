-- Creates a pending record, unless its id is taken.
-- Inputs: token, wait, not_before, rung (the first rung's own wait), max_pending, the record, and the document.
-- Verdicts: accepted, repeated (same content), conflict, full; premature, if the first release would mishandle it and is running;
-- stale, for a result whose notification has been erased since the result was read.
input = reused_input
input.token, input.wait, input.not_before, input.rung, input.max_pending = ...
local submitted = import(select(6, ...))
local r = load_or_tombstone(submitted.id, true)
if r then
  -- A damaged record cannot tell what its content was, and most reuses of an id are repeats.
  if r.digest ~= submitted.digest and r.digest ~= DAMAGED then return answer('conflict') end
  -- On 'accepted' the caller publishes the document that it has in hand, which a retarget has made obsolete.
  return answer(r.token == input.token and r.retargeted == 0 and 'accepted' or 'repeated', r)
end
if submitted.owner == RESULTS_OWNER and submitted.reference ~= '' then -- it repeats the content of the record that it refers to
  local about = read(submitted.reference, true)
  if about and about.erased then return answer('stale') end
end
if submitted.after and not may_store_newer_fields() then return answer('premature') end
-- Results and the producers' notifications each have a cap of their own, so that a results URL that is down stops no producer.
if input.max_pending > 0 then
  flush()
  local results = tonumber(redis.call('ZSCORE', P .. 'totals', 'results') or 0)
  local pending = submitted.owner == RESULTS_OWNER and results or redis.call('ZCARD', P .. 'state:pending') - results
  if pending >= input.max_pending then return answer('full') end
end

r = submitted
r.created, r.token = now_us, input.token
-- `now` is rounded down, and a wait must not come out short.
r.due = math.max(input.wait > 0 and now + input.wait + 1 or now, input.not_before)
-- One that begins on a later rung waits for a retry, whoever set its time.
set_wait(r, r.rung == 0 and r.due > now + input.rung + 1 and SCHEDULED or input.rung)
begin_epoch(r)
advance(r, 'pending')
redis.call('SET', P .. 'd:' .. r.id, document)
save(r)
return answer('accepted', r)
