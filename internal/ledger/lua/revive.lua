-- Puts an archived record back in Redis with its history, unless Redis has that version or a later one.
-- Inputs: lost, which says that Redis has lost it; the events; the record; and the document.
-- Verdicts: restored; done, if Redis has a whole record; stale, if its tombstone is later; conflict, if the id has other content.
local lost, events = ...
local r = import(select(3, ...))
input = r
local old, was = load_or_tombstone(r.id), nil
if old and old.digest == DAMAGED and not old.buried then return answer('done') end
local verdict = judge(old)
if verdict == 'conflict' then return answer('conflict') end
if old and old.buried then
  if verdict == 'stale' and old.digest ~= DAMAGED then return answer('stale') end
  redis.call('HDEL', P .. 't:' .. shard_of(r.id), r.id)
elseif old then
  if verdict ~= 'missing' or old.created ~= r.created then return answer('done') end
  was = snapshot(old)
end

if lost then redis.call('HSET', P .. 'namespace', 'restored_at', now) end
r.horizon = math.max(r.due, now)
redis.call('DEL', P .. 'h:' .. r.id)
for _, event in ipairs(events or {}) do remember(r, event) end
redis.call('SET', P .. 'd:' .. r.id, document)
save(r, was)
return answer('restored')
