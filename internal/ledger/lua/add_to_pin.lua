-- Adds one page of a count to a pin, unless the count has moved on from that page.
-- Inputs: the fields of Go's PinPage. Results: those of Pin, with no request if there is none.
local pin = use_pin(input.name)
if not pin or pin.counted or pin.cursor ~= input.from then return reply(pin or {}) end

local entries = {}
for _, entry in ipairs(input.entries or {}) do
  entries[#entries + 1] = entry:match('%S+$') -- when the record was created
  entries[#entries + 1] = entry
end
if #entries > 0 then add_to_tally(input.name, 'matched', redis.call('ZADD', P .. 'pin-left:' .. input.name, unpack(entries))) end
for _, field in ipairs({'scheduled', 'lose_credentials', 'lose_query'}) do add_to_tally(input.name, field, input[field]) end
redis.call('HSET', P .. 'pin:' .. input.name, 'cursor', input.to, 'counted', input.to == '' and 1 or 0)
if input.to == '' and input.request ~= '' then redis.call('HSET', P .. 'pin:' .. input.name, 'request', input.request) end
return reply(use_pin(input.name))
