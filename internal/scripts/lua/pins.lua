-- A pin keeps which records a count found, so that a bulk change touches those and no others.
--
-- pin:NAME is a hash with the fields of Go's Pin. pin-left:NAME is the sorted set of the records that are still to be
-- changed, each as Go's PinEntry, and scored by its creation. `pins` lists the names by when each was last used.
local PIN_LIFE = 3600000

local function add_to_tally(name, field, amount) stage_sum('pin:' .. name, field, amount) end

-- Takes a record off what is left and counts it under a field, unless that has been done before. Returns whether it did.
local function strike_off(name, entry, field)
  if redis.call('ZREM', P .. 'pin-left:' .. name, entry) == 0 then return false end
  add_to_tally(name, field, 1)
  return true
end

local function drop_pin(name)
  redis.call('DEL', P .. 'pin:' .. name, P .. 'pin-left:' .. name)
  redis.call('ZREM', P .. 'pins', name)
end

-- Returns a pin and prolongs its life, or nil if there is none or Redis has evicted a part of it.
local function use_pin(name)
  flush()
  local pin, fields = {left = redis.call('ZCARD', P .. 'pin-left:' .. name)}, redis.call('HGETALL', P .. 'pin:' .. name)
  local IS_TEXT = {request = true, cursor = true, refusal = true}
  for i = 1, #fields, 2 do pin[fields[i]] = IS_TEXT[fields[i]] and fields[i + 1] or tonumber(fields[i + 1]) end
  if not pin.request or pin.matched ~= pin.left + pin.changed + pin.skipped + pin.refused then
    drop_pin(name)
    return nil
  end
  pin.counted = pin.counted == 1
  redis.call('PEXPIRE', P .. 'pin:' .. name, PIN_LIFE)
  redis.call('PEXPIRE', P .. 'pin-left:' .. name, PIN_LIFE)
  redis.call('ZADD', P .. 'pins', now, name)
  redis.call('PEXPIRE', P .. 'pins', PIN_LIFE)
  return pin
end

