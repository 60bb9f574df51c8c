-- Reads a pin with the oldest records that it has left, after making it if it is new and a request is given.
-- Inputs: name, request, take (how many records). Results: the fields of Go's Pin, with no request if there is none.
local MOST_PINS, MOST_RECORDS = 100, 500000

-- Many counts are never acted on. So that they cannot fill Redis, a new one pushes out those that were used longest ago.
local function make_room()
  local records = 0
  for i, name in ipairs(redis.call('ZRANGE', P .. 'pins', 0, -1, 'REV')) do
    if i >= MOST_PINS or records > MOST_RECORDS then drop_pin(name) end
    records = records + redis.call('ZCARD', P .. 'pin-left:' .. name)
  end
end

local pin = use_pin(input.name)
if not pin and input.request ~= '' then
  make_room()
  redis.call('HSET', P .. 'pin:' .. input.name, 'request', input.request, 'cursor', '', 'began', now,
    'matched', 0, 'changed', 0, 'skipped', 0, 'refused', 0)
  pin = use_pin(input.name)
end
if pin and input.take > 0 then pin.next = redis.call('ZRANGE', P .. 'pin-left:' .. input.name, 0, input.take - 1) end
return reply(pin or {})
