-- Replaces a record's sealed values with the same under another key. Its version stays.
-- Inputs: id and created; texts, which maps each old text to its new one. With a document, also head_size and the epoch that it was read at.
-- Verdicts: done; missing; stale, if the document has changed since it was read.
local r = load(input.id)
if not r or r.created ~= input.created or r.digest == DAMAGED then return answer('missing') end
if #document > 0 and r.epoch ~= input.epoch then return answer('stale') end
local was, texts = snapshot(r), input.texts or {}
if #document > 0 then
  r.head_size = input.head_size
  redis.call('SET', P .. 'd:' .. r.id, document)
end
r.error = texts[r.error] or r.error
edit_history(r, function(event)
  for _, field in ipairs(EVENT_TEXTS) do event[field] = texts[event[field]] or event[field] end
end)
save(r, was)
return answer('done')
