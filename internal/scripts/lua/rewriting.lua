-- Changes the events of a history where they are.

-- Returns the event after edit has changed it, or nil if it is damaged.
local function edited(event, edit)
  if type(event) ~= 'table' or #event < SHORT_EVENT then return nil end
  if #event < LONG_EVENT then event[EVENT_CHARSET], event[EVENT_CUT], event[EVENT_CATCH_UP] = implied_by_short(event) end
  edit(event)
  if #event == LONG_EVENT then shorten_if_due(event) end
  return event
end

-- A damaged event is emptied, as it may hold what the edit is to remove. The caller must save the record.
local function edit_history(r, edit)
  local key = P .. 'h:' .. r.id
  for i, packed in ipairs(redis.pcall('LRANGE', key, 0, -1)) do
    local event = edited(select(2, pcall(cmsgpack.unpack, packed)), edit)
    redis.call('LSET', key, i - 1, event and cmsgpack.pack(event) or '')
  end
  r.last = edited(r.last, edit)
end

