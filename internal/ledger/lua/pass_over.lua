-- Counts a pinned record that no other script has counted. Inputs: name, entry; as, the field of the tally; refusal, if it was refused.
if strike_off(input.name, input.entry, input.as) and input.as == 'refused' then
  redis.call('HSET', P .. 'pin:' .. input.name, 'refusal', input.refusal)
end
return reply({})
