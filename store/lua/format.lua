-- Reads the namespace's format, after raising it to the input raise_to. It never falls.
-- Results: format; readable, the newest format that every live instance reads, or 0 while that is not known.
local ROLL_CALL = 5000
if input.raise_to > stored_format() then redis.call('HSET', P .. 'namespace', 'format', input.raise_to) end

-- Just after Redis has started or come back, the list lacks the instances that have not beaten yet.
-- It is whole once some instance has been beating without a break for several seconds.
local readable, list_is_whole = math.huge, false
for _, packed in ipairs(redis.call('HVALS', P .. 'instances')) do
  local instance = cmsgpack.unpack(packed)
  readable = math.min(readable, math.max(instance.reads or 1, 1))
  list_is_whole = list_is_whole or (instance.since and instance.seen - instance.since >= ROLL_CALL and now - instance.seen < ROLL_CALL)
end
return reply({format = stored_format(), readable = list_is_whole and readable or 0})
