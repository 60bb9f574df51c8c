-- Reads and writes a record's stored form.
--
-- r:ID is a MessagePack array, as encode lists it. d:ID is the document: the head and then the body.
-- New fields go at the end, and none may be nil: an array with a hole is packed as a map.
local FORMAT, FIELDS = 1, 32
local NEWER = 'the record was written by a newer Redial'

-- A pending record's `wait` is that of the rung on which it was put, in milliseconds, or SCHEDULED while its submitter's
-- delay runs. It is 0 if there is neither or it is not known, and is then left out, as the first release stored none.
local SCHEDULED = -1

-- `after` is the id of the record's predecessor. `caught_up` is one more than the rung on which it has had an attempt of a
-- catch-up. `erased` is when its content was removed. Most records have none of these.
-- They are then left out in the same way, or else stored as '' and 0.
local function encode(r)
  local has_all = r.unknown or r.after or r.caught_up or r.erased
  local packed = cmsgpack.pack({
    FORMAT, r.state, r.epoch, r.step, r.created, r.due, r.rung, r.attempts, r.host, r.profile, r.merchant,
    r.reference, r.owner, r.digest, r.head_size, r.outcome, r.error, r.operator, r.resume, r.held, r.lease, r.lease_end,
    r.interruptions, r.retargeted, r.horizon, r.finished, r.token, r.last or false,
    (has_all or r.wait ~= 0) and r.wait or nil, has_all and (r.after or ''), has_all and (r.caught_up or 0),
    has_all and (r.erased or 0),
  })
  -- The fields of a later release are kept as the bytes that it wrote, under the array's old length.
  return r.unknown and r.unknown.header .. packed:sub(4) .. r.unknown.fields or packed
end

local function from_fields(id, state, epoch, step, created, due, rung, attempts, host, profile, merchant, reference, owner,
    digest, head_size, outcome, last_error, operator, resume, held, lease, lease_end, interruptions, retargeted, horizon,
    finished, token, last, wait, after, caught_up, erased)
  -- Lua rebuilds a table that grows past 32 keys, which slows every script. These and two of a run's own just fit.
  local r = {
    id = id, state = state, epoch = epoch, step = step, created = created, due = due, rung = rung, attempts = attempts,
    host = host, profile = profile, merchant = merchant, reference = reference, owner = owner, digest = digest,
    head_size = head_size, outcome = outcome, error = last_error, operator = operator, resume = resume, held = held,
    lease = lease, lease_end = lease_end, interruptions = interruptions, retargeted = retargeted, horizon = horizon,
    finished = finished, token = token, last = last or nil, wait = wait or 0, packed = false,
  }
  if after and #after > 0 then r.after = after end
  if caught_up and caught_up > 0 then r.caught_up = caught_up end
  if erased and erased > 0 then r.erased = erased end
  return r
end

local IS_STATE = {pending = true, delivered = true, exhausted = true, cancelled = true}

-- Takes what unpack_limit returns for the array's elements. It raises an error unless they make a whole record.
local function from_elements(id, packed, next_offset, format, ...)
  if format > FORMAT then return NEWER end
  local r = from_fields(id, ...)
  -- Adding up the numbers and the lengths of the texts is the cheapest way to check that each is of its type.
  assert(IS_STATE[r.state] and r.epoch + r.step + r.created + r.due + r.rung + r.attempts + r.head_size + r.resume
    + r.lease_end + r.interruptions + r.retargeted + r.horizon + r.finished + r.wait + #r.host + #r.profile + #r.merchant
    + #r.reference + #r.owner + #r.digest + #r.outcome + #r.error + #r.held + #r.lease + #r.token)
  r.packed = packed
  if next_offset > 0 then r.unknown = {header = packed:sub(1, 3), fields = packed:sub(next_offset + 1)} end
  return r
end

local function decode(id, packed)
  local LONG_ARRAY, kind = 0xdc, packed:byte(1)
  assert(kind == LONG_ARRAY or (kind > 0x90 and kind <= 0x9f))
  return from_elements(id, packed, cmsgpack.unpack_limit(packed, FIELDS, kind == LONG_ARRAY and 3 or 1))
end

-- Returns a record that has only what every record must.
local function blank(id, state)
  return from_fields(id, state, 0, 0, 0, 0, 0, 0, '', '', '', '', '', '', 0, '', '', false, 0, '', '', 0, 0, 0, 0, 0, '')
end

-- A record that is damaged, or was deleted by hand, is replaced by a stand-in with this digest.
-- The indexes still know its state, so a cancelled one is not sent, and any other is rebuilt from its message.
local DAMAGED = '?'

-- Returns nil for an id that no index lists.
local function stand_in(id)
  for state in pairs(IS_STATE) do
    local created = redis.call('ZSCORE', P .. 'state:' .. state, id)
    if created then
      local r = blank(id, state)
      r.digest, r.created, r.horizon = DAMAGED, tonumber(created), now + LONGEST_HOP
      r.packed = encode(r)
      return r
    end
  end
end

-- Returns a record, its stand-in, or nil; and second, whether the record is one that only a newer Redial can read.
-- A caller that expects the id to be new says so, and saves the search for a deleted record's traces.
local function read(id, probably_new)
  local packed = redis.pcall('GET', P .. 'r:' .. id)
  if not packed and probably_new then return nil end
  local whole, r = pcall(decode, id, packed)
  if whole and r ~= NEWER then return r end
  return stand_in(id), whole
end

-- Is read for a script that is about one record, and so fails if it cannot understand that one.
local function load(id, probably_new)
  local r, newer = read(id, probably_new)
  if newer then error(NEWER) end
  return r
end

-- Returns the length of a record's document, which is zero if that is gone or damaged.
local function document_size(id)
  return tonumber(redis.pcall('STRLEN', P .. 'd:' .. id)) or 0
end

local function read_document(id, bytes)
  local start = bytes > 0 and redis.pcall('GETRANGE', P .. 'd:' .. id, 0, bytes - 1)
  return type(start) == 'string' and start or ''
end

-- A record that waits for an encryption key is held as "sealed:KEY".
local function waits_for_seal(held) return held:sub(1, 7) == 'sealed:' end

local function is_final(r) return r.state == 'delivered' or r.state == 'cancelled' end

-- An extra attempt leaves a record's place on the ladder in `resume`. If no operator asked for it, a catch-up did.
local function is_catching_up(r) return r.resume > 0 and not r.operator end

-- Redial's own notifications have owners whose names no token can have.
local RESULTS_OWNER = 'redial:results'
local function is_redials_own(r) return r.owner:sub(1, 7) == 'redial:' end

-- A version is in the set `unqueued` under this name until its message is confirmed.
-- That is kept out of the record, so that a confirm need not read or write it.
local function mark(r) return string.format('%d %d %s %s', r.epoch, r.step, r.state, r.id) end

local function see_message(r)
  r.queued = true
  stage('unqueued', mark(r), false)
end

-- Between Go and the scripts a record is its id, whether it is queued, and its stored form.
local function import(id, queued, _format, ...)
  local r = from_fields(id, ...)
  r.queued = queued
  return r
end

local function is_queued(r)
  if r.queued == nil then
    flush()
    r.queued = not redis.call('ZSCORE', P .. 'unqueued', mark(r))
  end
  return r.queued
end

local function export(r) return {r.id, is_queued(r), r.packed} end

-- Gives Go's Result. `followed` and `result` are set, and never stored, on a record that has ended in this run.
local function answer(verdict, r, park)
  if not r then return cmsgpack.pack({verdict, now, 0}) end
  return cmsgpack.pack({verdict, now, park or 0, r.id, is_queued(r), r.followed or false, r.result or ''}) .. r.packed
end

-- Compares the message described by the inputs id, digest, state, epoch and step with its record.
-- Returns nil if it is the current one.
local function judge(r)
  if not r then return 'missing' end
  if r.digest == DAMAGED then return is_final(r) and 'stale' or 'missing' end
  if r.digest ~= input.digest then return 'conflict' end
  if input.epoch > r.epoch or (input.epoch == r.epoch and input.step > r.step and not is_final(r)) then
    return 'missing'
  end
  if input.epoch < r.epoch or input.step ~= r.step or input.state ~= r.state then return 'stale' end
end

-- Tells a message's holder to restore a record whose document has been found damaged.
local function needs_repair(r) return in_use('damaged') and redis.call('SISMEMBER', P .. 'damaged', r.id) == 1 end

