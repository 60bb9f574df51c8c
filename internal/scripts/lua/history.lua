-- A record's history. The record itself holds the last event, so that a delivery at the first try needs no third key,
-- and the list h:ID holds those before it. An event is an array in the order of Go's Event.
local EVENT_TOKEN, EVENT_AT, EVENT_REPLY, EVENT_ERROR, EVENT_URL, EVENT_CHARSET, EVENT_CUT, EVENT_CATCH_UP = 1, 3, 8, 9, 11, 14, 15, 16
-- The fields that are sealed and erased with the content, as in Go's TextsOf.
local EVENT_TEXTS = {EVENT_REPLY, EVENT_ERROR, EVENT_URL}
local HISTORY_LIMIT = 200
-- The first release's events end before the reply's charset, and it cannot read a longer one.
local SHORT_EVENT, LONG_EVENT = 13, 16

-- Returns the last three fields that a short event stands for: no charset, a cut if the reply has the most that is kept,
-- and no catch-up.
local function implied_by_short(event) return '', type(event[EVENT_REPLY]) == 'string' and #event[EVENT_REPLY] >= 1024, false end

-- An event is stored short if that loses nothing, and while an instance of the first release is running.
local function shorten_if_due(event)
  local charset, cut = implied_by_short(event)
  local loses_nothing = #event == SHORT_EVENT or (event[EVENT_CHARSET] == charset and event[EVENT_CUT] == cut and not event[EVENT_CATCH_UP])
  if loses_nothing or not may_store_newer_fields() then event[EVENT_CHARSET], event[EVENT_CUT], event[EVENT_CATCH_UP] = nil, nil, nil end
end

local function erase_texts(event)
  for _, field in ipairs(EVENT_TEXTS) do event[field] = '' end
  event[EVENT_CHARSET], event[EVENT_CUT] = '', false
end

local function remember(r, event)
  if r.erased and #event >= LONG_EVENT then erase_texts(event) end -- its attempt was in flight at the erasure
  shorten_if_due(event)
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
    if type(event) ~= 'table' or #event < SHORT_EVENT then return end
    local long = {unpack(event, 1, LONG_EVENT)}
    if #event < LONG_EVENT then long[EVENT_CHARSET], long[EVENT_CUT], long[EVENT_CATCH_UP] = implied_by_short(event) end
    events[#events + 1] = long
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

