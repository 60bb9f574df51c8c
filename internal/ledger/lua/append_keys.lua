-- Stores changes of the merchants' keys, unless another instance was quicker or Redis has lost some.
-- Inputs: those of Go's KeysPage, where latest is what the caller last saw. Result: appended.
if latest_key_version() ~= input.latest then return reply({appended = false}) end
for _, change in ipairs(input.changes) do
  redis.call('HSET', SEALED_KEYS, change.merchant, change.sealed)
  redis.call('ZADD', KEY_VERSIONS, change.version, change.merchant)
end
return reply({appended = true})
