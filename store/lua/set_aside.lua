-- Takes a record that cannot be read out of the way of the others, until its message rebuilds it or it is cancelled.
-- Inputs: id; host, if the id came from that host's line.
local r, newer = read(input.id)
if newer then return reply({}) end -- a newer instance starts it from its line

if input.host ~= '' then
  stage_in_line('line', input.host, input.id, false)
  if not r or r.state ~= 'pending' then
    stage('by-host:pending:' .. input.host, input.id, false)
  elseif r.digest == DAMAGED then -- with its host known, a cancel can take it out of that host's index
    r.host = input.host
    redis.call('SET', P .. 'r:' .. r.id, encode(r))
  end
end
if r and not is_final(r) and redis.call('SADD', P .. 'damaged', r.id) == 1 and r.state == 'exhausted' then
  want_mend_now()
end
return reply({})
