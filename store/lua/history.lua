-- A record's history. The record itself holds the last event, so that a delivery at the first try needs no third key,
-- and the list h:ID holds those before it. An event is an array in the order of Go's Event.
local EVENT_TOKEN, EVENT_FIELDS, HISTORY_LIMIT = 1, 13, 200

local function remember(r, event)
  if r.last then
    local key = P .. 'h:' .. r.id
    local length = redis.pcall('RPUSH', key, cmsgpack.pack(r.last))
    if type(length) ~= 'number' then -- something else has overwritten the list
      redis.call('DEL', key)
      redis.call('RPUSH', key, cmsgpack.pack(r.last))
    elseif length >= HISTORY_LIMIT then
      redis.call('LPOP', key)
    end
  end
  r.last = event
end

-- Returns the events that can be read, oldest first, without the fields that a later release has added to them.
local function history(r)
  local events = {}
  local function add(event)
    if type(event) == 'table' and #event >= EVENT_FIELDS then events[#events + 1] = {unpack(event, 1, EVENT_FIELDS)} end
  end
  for _, packed in ipairs(redis.pcall('LRANGE', P .. 'h:' .. r.id, 0, -1)) do add(select(2, pcall(cmsgpack.unpack, packed))) end
  add(r.last)
  return events
end

-- Tells a script that it has run before.
local function remembers(r, token)
  for _, event in ipairs(history(r)) do
    if event[EVENT_TOKEN] == token then return true end
  end
  return false
end

