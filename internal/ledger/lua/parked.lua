-- Notes that a message of a record is about to be parked, so that no tombstone goes before it has surfaced.
-- Inputs: id; tier. Verdicts: done; missing, if there is no whole record to note it in.
local r = load(input.id)
if not r or r.digest == DAMAGED then return answer('missing') end
local was = snapshot(r)
r.horizon = math.max(r.horizon, now + input.tier)
save(r, was)
return answer('done')
