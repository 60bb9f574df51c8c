-- Replaces some archived records with tombstones. Inputs: those of burial.lua; hot, how long they stay whole. Result: more.
local RECORDS = 200
if stored_format() < 2 then return reply({}) end
begin_burials()

local looked_at, generation_began = 0, tonumber(redis.call('HGET', P .. 'archive', 'since') or 0)
while looked_at < RECORDS do
  local receipt = redis.call('LINDEX', P .. 'archived', 0)
  if not receipt then return reply({}) end
  local archived_at, ids, stamps = open_receipt(receipt)
  -- A receipt of an earlier generation is void, and its records must not wait to be copied again.
  if archived_at + input.hot > now and archived_at >= generation_began then return reply({}) end
  for i, id in ipairs(ids) do
    local r = read(id)
    if not r or not is_final(r) then -- it was sent again, and is listed again when it ends
    elseif stamp(r) == stamps[i] and r.lease_end <= now then
      bury(r)
      delete(r)
    else -- the database lacks its latest change, or an attempt that is in flight will make one
      stage_finished(id)
    end
  end
  redis.call('LPOP', P .. 'archived')
  redis.call('HSET', P .. 'archive', 'moved', 1)
  looked_at = looked_at + #ids
end
return reply({more = true})
