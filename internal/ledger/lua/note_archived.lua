-- Takes the records of some receipts off the list of those that wait, now that the database has committed them.
-- Inputs: receipts, in order; identity and commits, of the database.
local key = P .. 'archive'
local identity, commits = unpack(redis.call('HMGET', key, 'identity', 'commits'))
if identity ~= input.identity then return reply({}) end
redis.call('HSET', key, 'commits', math.max(input.commits, tonumber(commits)))
for _, receipt in ipairs(input.receipts) do
  -- The list has moved on if this script has run before, or another instance has taken over. What is left is read again.
  local is_at_front = redis.call('LINDEX', P .. 'finished', 0) == receipt.first and redis.call('LINDEX', P .. 'finished', receipt.taken - 1) == receipt.last
  if not is_at_front then break end
  redis.call('LTRIM', P .. 'finished', receipt.taken, -1)
  redis.call('HINCRBY', key, 'copied', receipt.taken)
  if receipt.stamped ~= '' then redis.call('RPUSH', P .. 'archived', cmsgpack.pack(now) .. receipt.stamped) end
end
return reply({})
