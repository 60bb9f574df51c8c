-- Removes a record's content, its reference and its texts, and cancels it unless it is final. The new epoch makes every message stale.
-- Inputs: id and created; event; results; and the document that is left, which is only a head.
-- Verdicts: done, also if it was erased before; missing; premature, if the first release would mishandle it and is running.
local r = load(input.id)
if not r or r.created ~= input.created then return answer('missing') end
if r.erased then return answer('done', r) end
if not may_store_newer_fields() then return answer('premature') end

local function erase_fields(record) record.erased, record.reference, record.error, record.head_size = now, '', '', #document end

-- A result that has yet to leave keeps the record as it was at that end.
for _, key in ipairs(owed_about(r.id)) do
  local whole, packed = pcall(function()
    local owed = cmsgpack.unpack(redis.call('HGET', P .. 'outbox', key))
    local ended = decode(r.id, owed.record[3])
    erase_fields(ended)
    for _, event in ipairs(owed.history) do erase_texts(event) end
    owed.record[3], owed.head = encode(ended), document
    return cmsgpack.pack(owed)
  end)
  redis.call('HSET', P .. 'outbox', key, whole and packed or '')
end

-- The host's last error may quote this record's reply, and so may the tallies that are still on their way.
local TALLIES_ARRIVE = 3000
redis.call('HDEL', P .. 'host:' .. r.host, 'error')
redis.call('SET', P .. 'erased-at:' .. r.host, now, 'PX', TALLIES_ARRIVE)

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
