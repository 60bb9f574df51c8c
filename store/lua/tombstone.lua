-- A message with no record means that Redis has lost the record, which is then rebuilt and sent. So when a delivered or
-- cancelled record's retention is over, a tombstone takes its place until no message of it can still surface.
--
-- A tombstone is the array {cancelled, epoch, step, digest, owner, after, wait}; sweep.lua explains the last two.
-- Tombstones are spread over 65,536 small hashes, t:SHARD, where each takes half as much memory as a key of its own.
-- The sorted set `tombstones` lists the shards by the earliest `after` in each. All of this is format 2.
local function shard_of(id) return redis.sha1hex(id):sub(1, 4) end

-- Returns a tombstone as a record that has ended and is marked `buried`. It must not be saved.
local function load_tombstone(id)
  local whole, t = pcall(cmsgpack.unpack, redis.pcall('HGET', P .. 't:' .. shard_of(id), id) or '')
  if not whole or type(t) ~= 'table' then return nil end
  local r = blank(id, t[1] and 'cancelled' or 'delivered')
  r.epoch, r.step, r.digest, r.owner, r.created = t[2], t[3], t[4], t[5], t[2] * 1000
  r.buried, r.queued, r.packed = true, true, encode(r)
  return r
end

local function load_or_tombstone(id, probably_new) return load(id, probably_new) or load_tombstone(id) end

