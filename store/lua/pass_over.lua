-- Counts a pinned record that a run leaves as it is. Inputs: name, entry; refusal, which is empty if the record is gone.
local is_refused = input.refusal ~= ''
if strike_off(input.name, input.entry, is_refused and 'refused' or 'skipped') and is_refused then
  redis.call('HSET', P .. 'pin:' .. input.name, 'refusal', input.refusal)
end
return reply({})
