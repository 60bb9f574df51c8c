-- Takes a record that cannot be used out of the way of the others, until its message rebuilds it or it is cancelled.
-- Inputs: id; created, or 0 for whichever record has the id; unreadable; line, the host from whose line the id was claimed, if it was.
local r, newer = read(input.id)
if newer then return reply({}) end -- a newer instance starts it from its line
if r and input.created ~= 0 and r.created ~= input.created then return reply({}) end -- the damage is to an earlier use of the id

local is_pending_there = r and r.state == 'pending' and (r.host == input.line or r.digest == DAMAGED)
if input.line ~= '' and (input.unreadable or not is_pending_there) then
  stage_in_line('line', input.line, input.id, false)
  if not is_pending_there then
    stage('by-host:pending:' .. input.line, input.id, false)
  elseif r.digest == DAMAGED then -- with its host known, a cancel can take it out of that host's index
    r.host = input.line
    redis.call('SET', P .. 'r:' .. r.id, encode(r))
  end
end
if input.unreadable and r and not is_final(r) then
  if redis.call('SADD', P .. 'damaged', r.id) == 1 and r.state == 'exhausted' then want_mend_now() end
end
return reply({})
