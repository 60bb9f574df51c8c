-- An operator's retry, retarget or cancel: a new epoch, which makes every earlier message stale.
-- Inputs: id, event, cancel, only_state (if the record must still be in it). For a retarget also retarget, host,
-- head_size and epoch (that of the record whose document was changed), and the new document.
-- Verdicts: done, missing, skipped (in another state), conflict (delivered), stale (changed meanwhile).
local r = load(input.id)
local was = snapshot(r)
if not r then return answer('missing') end
if remembers(r, input.event[EVENT_TOKEN]) then return answer('done', r) end
if input.only_state ~= '' and r.state ~= input.only_state then return answer('skipped', r) end

if input.cancel then
  if is_final(r) then return answer(r.state == 'delivered' and 'conflict' or 'skipped', r) end
  begin_epoch(r)
  advance(r, 'cancelled')
else
  if r.digest == DAMAGED or (input.retarget and r.epoch ~= input.epoch) then return answer('stale', r) end
  if r.state ~= 'pending' then
    r.rung, r.resume = 0, 0
  elseif r.resume == 0 then
    r.resume = r.due
  end
  r.due, r.operator = now, true
  begin_epoch(r)
  advance(r, 'pending')
  if input.retarget then
    r.host, r.head_size, r.retargeted = input.host, input.head_size, r.epoch
    redis.call('SET', P .. 'd:' .. r.id, document)
  end
end
remember(r, input.event)
save(r, was)
return answer('done', r)
