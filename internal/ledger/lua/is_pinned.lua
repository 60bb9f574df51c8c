-- Says whether a run has still to change a record. Inputs: name, entry. Result: is_left.
return reply({is_left = redis.call('ZSCORE', P .. 'pin-left:' .. input.name, input.entry) ~= false})
