-- Describes the hosts that the input lists. Results: hosts, each with the fields of Go's Host.
local function describe(host)
  local function records(state) return redis.call('ZCARD', P .. 'by-host:' .. state .. ':' .. host) end
  local at, acknowledged, failed, last_error, error_at, pause_by, caught_up, caught_up_to = unpack(redis.call('HMGET', P .. 'host:' .. host,
    'at', 'acknowledged', 'failed', 'error', 'error_at', 'pause_by', 'tried', 'caught_up_to'))
  local failures_since, back_at = tonumber(redis.call('ZSCORE', P .. 'failing', host)), tonumber(redis.call('ZSCORE', P .. 'catching-up', host))
  local pending, exhausted, weight = records('pending'), records('exhausted'), recency(at)
  acknowledged, failed = (acknowledged or 0) * weight, (failed or 0) * weight
  return {
    host = host, pending = pending, exhausted = exhausted, held = tonumber(redis.call('ZSCORE', P .. 'held', host) or 0),
    -- The rate fades once all of the host's attempts together weigh less than one of two minutes ago.
    failures_per_mille = math.floor(1000 * failed / math.max(acknowledged + failed, 0.5) + 0.5),
    recent_failures = math.floor(failed + 0.5), failed_last = at ~= false and at == error_at,
    error = last_error or '', error_at = tonumber(error_at or 0),
    paused = redis.call('SISMEMBER', P .. 'paused', host) == 1, pause_by = pause_by or '',
    failures_since = failures_since, failures_for = failures_since and now - failures_since,
    back_at = back_at, caught_up = back_at and tonumber(caught_up or 0),
    to_catch_up = back_at and redis.call('ZCOUNT', P .. 'by-host:pending:' .. host, caught_up_to or 0, (back_at + 1) * 1000),
    unseen = not at and pending + exhausted == 0 and records('delivered') + records('cancelled') == 0,
  }
end

local hosts = {}
for i, host in ipairs(input) do hosts[i] = describe(host) end
return reply({hosts = hosts})
