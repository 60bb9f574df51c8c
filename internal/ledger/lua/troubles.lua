-- Counts the hosts that are failing and those that are catching up, and names the oldest of each kind.
-- Inputs: failing_after, limit. Results: the fields of Go's Troubles.
local failing_before = now - input.failing_after
return reply({
  failing_total = redis.call('ZCOUNT', P .. 'failing', '-inf', failing_before),
  failing = redis.call('ZRANGE', P .. 'failing', '-inf', failing_before, 'BYSCORE', 'LIMIT', 0, input.limit),
  catching_up_total = redis.call('ZCARD', P .. 'catching-up'),
  catching_up = redis.call('ZRANGE', P .. 'catching-up', 0, input.limit - 1),
})
