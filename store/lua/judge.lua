-- Says how a message that is in hand stands to its record.
-- Inputs: id, digest, state, epoch, step.
-- Verdicts: current, stale, missing, conflict.
local r = load_or_tombstone(input.id)
local verdict = judge(r)
if verdict then return answer(verdict, verdict == 'stale' and r or nil) end
see_message(r)
return answer(needs_repair(r) and 'missing' or 'current')
