-- Looks at the next pending records, in a walk that goes round all of them, and marks as unqueued those that have lost
-- their message. After a loss of RabbitMQ's data, one whole walk marks every record that was pending then.
-- Inputs: drained, whether the caller has seen the ready queue drained; lag, how long ago that was.
-- Results: more, if the walk has not reached its end; urgent, if it is the walk after a loss.
local BATCH, MAX_BACKLOG = 250, 2000
local key, pending = P .. 'survey', P .. 'state:pending'
local cursor, lost_at = unpack(redis.call('HMGET', key, 'cursor', 'lost_at'))
if redis.call('ZCARD', P .. 'unqueued') > MAX_BACKLOG then return reply({}) end -- the publishing must catch up first

-- A record's horizon is when its last message is due back. A held record's message only circles in a tier, so no more than
-- a few seconds are allowed for it. Any other gets the grace, after which its line starts it unless its host has no room.
local function lacks_message(r)
  if lost_at and r.created <= (lost_at + 1) * 1000 then return true end
  local allowed = r.held ~= '' and math.min(grace, 5000) or grace
  return input.drained and math.max(r.horizon, r.lease_end) + allowed < now - input.lag
end

-- The batch ends at a time and not at a count, so that records created in the same microsecond stay together.
local from = cursor and '(' .. cursor or '-inf'
local last = redis.call('ZRANGE', pending, from, '+inf', 'BYSCORE', 'LIMIT', BATCH - 1, 1, 'WITHSCORES')[2]
local ids = redis.call('ZRANGE', pending, from, last or '+inf', 'BYSCORE')
for _, id in ipairs(ids) do
  local r, newer = read(id)
  if newer then -- it is left to the instances that can read it
  elseif r.state ~= 'pending' then -- its key was deleted by hand, and its id was submitted again
    stage('state:pending', id, false)
  elseif r.digest == DAMAGED then
    redis.call('SADD', P .. 'damaged', id)
  else
    local lacking, clock_stepped_back = lacks_message(r), r.held ~= '' and r.due > now
    if lacking or clock_stepped_back then
      local was = snapshot(r)
      if clock_stepped_back then r.due = now end
      if lacking then
        r.horizon = math.max(r.horizon, now)
        redis.call('ZADD', P .. 'unqueued', 'NX', 0, mark(r)) -- at time zero, so that it is published without a grace
      end
      save(r, was)
    end
  end
end

if last then
  redis.call('HSET', key, 'cursor', last)
else
  redis.call('HDEL', key, 'cursor', 'lost_at')
end
-- Damage can leave these counters a little off. With nothing pending, their true value is known.
if not cursor and #ids == 0 then redis.call('DEL', P .. 'rungs', P .. 'waits', P .. 'held', P .. 'totals') end
return reply({more = last ~= nil, urgent = lost_at ~= false})
