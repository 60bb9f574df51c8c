-- A result waits in the outbox until RabbitMQ has confirmed it. All of this is format 2.
--
-- The hash `outbox` has each result by its key, as the fields of Go's OutboxEntry. The sorted set `outbox-due` says when any
-- instance may take it. Until then it is left to the one that has it in hand.
local OUTBOX_RESERVATION = 5000

local function count_dropped_result()
  redis.call('HINCRBY', P .. 'namespace', 'results_dropped', 1)
  redis.call('HSET', P .. 'namespace', 'results_dropped_at', now)
end

-- Returns the result as it is stored, or nil if the outbox has `limit` already.
local outbox_size
local function put_in_outbox(result, limit, due)
  outbox_size = outbox_size or redis.call('HLEN', P .. 'outbox')
  if outbox_size >= limit then return count_dropped_result() end
  local packed = cmsgpack.pack(result)
  outbox_size = outbox_size + redis.call('HSET', P .. 'outbox', result.key, packed)
  stage('outbox-due', result.key, due)
  return packed
end

-- Keeps a record as it is at its end, because a replay may change it before its result has left. The input
-- `outbox_limit` is 0 if results are off. A worker publishes the result itself, and a cancel leaves that to upkeep.
local function keep_result(r)
  if input.outbox_limit == 0 or is_redials_own(r) then return end
  local result = {key = mark(r), record = {r.id, true, r.packed}, head = read_document(r.id, r.head_size), history = history(r)}
  if r.state == 'cancelled' then
    put_in_outbox(result, input.outbox_limit, now)
  else
    r.result = put_in_outbox(result, input.outbox_limit, now + OUTBOX_RESERVATION)
  end
end

