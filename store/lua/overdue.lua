-- Finds what waits to be started from Redis. Input: unqueued, the most ids to hand out.
-- Results: hosts whose line may have work; groups that wait aside; ids unqueued for longer than the grace,
-- which are then left to this caller for another grace.
local unqueued = {}
for _, listed in ipairs(redis.call('ZRANGE', P .. 'unqueued', '-inf', now - grace, 'BYSCORE', 'LIMIT', 0, input.unqueued)) do
  local id = string.match(listed, '^%S+ %S+ %S+ (.*)$')
  local r, newer = read(id)
  if newer or (r and mark(r) == listed and not needs_repair(r)) then
    stage('unqueued', listed, now)
    unqueued[#unqueued + 1] = id
  else -- damage has left the mark behind, and nothing can be published for it
    stage('unqueued', listed, false)
  end
end
if #unqueued > 0 then redis.call('HSET', P .. 'namespace', 'requeued_at', now) end
return reply({
  hosts = redis.call('ZRANGE', P .. 'lines', '-inf', now, 'BYSCORE', 'LIMIT', 0, 1000),
  aside = redis.call('ZRANDMEMBER', P .. 'asides', 100),
  unqueued = unqueued,
})
