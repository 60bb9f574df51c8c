-- A stamp says which state of a record was copied to the archive. Any change to the record or its history changes the stamp.
local generation
local function stamp(r)
  generation = generation or redis.call('HGET', P .. 'archive', 'generation') or ''
  -- A damaged record's stand-in is made afresh each time, and differs in its times.
  return redis.sha1hex(generation .. (r.digest == DAMAGED and r.state or r.packed)):sub(1, 12)
end

