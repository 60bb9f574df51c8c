-- Reads the merchants' keys that have changed since a version. Inputs: version, limit. Results: those of Go's KeysPage.
local listed = redis.call('ZRANGE', KEY_VERSIONS, input.version + 1, '+inf', 'BYSCORE', 'LIMIT', 0, input.limit, 'WITHSCORES')
local changes = {}
for i = 1, #listed, 2 do
  changes[#changes + 1] = {merchant = listed[i], version = tonumber(listed[i + 1]), sealed = redis.call('HGET', SEALED_KEYS, listed[i]) or ''}
end
return reply({changes = changes, latest = latest_key_version()})
