-- Removes a record's content, its reference and its texts, and cancels it unless it is final. The new epoch makes every message stale.
-- Inputs: id and created; event; outbox_limit, outbox_keys and hosts, as in Go's Erasure; and the document that is left, which is only a head.
-- Verdicts: done, also if it was erased before; missing; premature, if the first release would mishandle it and is running.
if not may_store_newer_fields() then return answer('premature') end
local r = load(input.id)
if r and r.created ~= input.created then r = nil end

local function erase_fields(record)
  record.erased, record.reference, record.error, record.head_size = record.erased or now, '', '', #document
end

-- A result that has yet to leave keeps the record as it was at that end. A damaged one is left to be dropped.
local function erase_result(key)
  local result = cmsgpack.unpack(redis.call('HGET', P .. 'outbox', key))
  local ended = decode(input.id, result.record[3])
  if ended.created ~= input.created or ended.erased then return end
  erase_fields(ended)
  for _, event in ipairs(result.history) do erase_texts(event) end
  result.record[3], result.head = encode(ended), document
  redis.call('HSET', P .. 'outbox', key, cmsgpack.pack(result))
end

-- A host's last error may quote this record's reply, and so may the tallies that are still on their way.
local function erase_last_error(host)
  local TALLIES_ARRIVE = 3000
  redis.call('HDEL', P .. 'host:' .. host, 'error')
  redis.call('SET', P .. 'erased-at:' .. host, now, 'PX', TALLIES_ARRIVE)
end

-- These copies can outlast the record's stay in Redis.
for _, key in ipairs(input.outbox_keys or {}) do pcall(erase_result, key) end
for _, host in ipairs(input.hosts or {}) do erase_last_error(host) end
if not r then return answer('missing') end
if r.erased then return answer('done', r) end
pcall(erase_result, mark(r)) -- it may have ended since the caller looked

local was = snapshot(r)
if r.reference ~= '' then stage('by-reference:' .. r.reference, r.id, false) end
erase_fields(r)
redis.call('SET', P .. 'd:' .. r.id, document)
edit_history(r, erase_texts)
if is_final(r) then
  r.epoch = math.max(r.epoch + 1, now)
else
  begin_epoch(r)
  advance(r, 'cancelled')
end
input.event[EVENT_AT] = now
remember(r, input.event)
save(r, was)
return answer('done', r)
