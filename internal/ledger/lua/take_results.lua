-- Takes some of the results that nobody has in hand, and leaves them to this caller for a while. Results: entries, more.
local BATCH, MAX_BYTES = 250, 1024 * 1024
local entries, bytes = {}, 0
-- One that is reserved for longer than any reservation lasts was so before Redis's clock stepped back.
local keys = redis.call('ZRANGE', P .. 'outbox-due', now + 2 * OUTBOX_RESERVATION, '+inf', 'BYSCORE', 'LIMIT', 0, BATCH)
if #keys == 0 then keys = redis.call('ZRANGE', P .. 'outbox-due', '-inf', now, 'BYSCORE', 'LIMIT', 0, BATCH) end
for _, key in ipairs(keys) do
  local packed = redis.call('HGET', P .. 'outbox', key)
  stage('outbox-due', key, packed and now + OUTBOX_RESERVATION)
  if packed then entries[#entries + 1], bytes = {key = key, packed = packed}, bytes + #packed end
  if bytes >= MAX_BYTES then break end
end
return reply({entries = entries, more = #keys == BATCH or bytes >= MAX_BYTES})
