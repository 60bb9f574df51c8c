-- Reads the namespace's format, after raising it to the input raise_to. It never falls.
-- The input announce names a format that is about to be raised.
-- Results: format; announced; readable, the newest format that every live instance reads, or 0 while that is not known.
local ROLL_CALL = 5000
local key = P .. 'namespace'
if input.announce > stored_format() then redis.call('HSET', key, 'announced', input.announce) end
if input.raise_to > stored_format() then
  redis.call('HSET', key, 'format', input.raise_to)
  redis.call('HDEL', key, 'announced')
end

-- Just after Redis has started or come back, the list lacks the instances that have not beaten yet.
-- It is whole once some instance has been beating without a break for several seconds.
local list_is_whole = false
for _, packed in ipairs(redis.call('HVALS', P .. 'instances')) do
  local instance = cmsgpack.unpack(packed)
  list_is_whole = list_is_whole or (instance.since and instance.seen - instance.since >= ROLL_CALL and now - instance.seen < ROLL_CALL)
end
local announced = tonumber(redis.call('HGET', key, 'announced') or 0)
return reply({format = stored_format(), announced = announced, readable = list_is_whole and readable_format() or 0})
