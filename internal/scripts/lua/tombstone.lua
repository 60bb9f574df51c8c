-- A message with no record means that Redis has lost the record, which is then rebuilt and sent. So when a delivered or
-- cancelled record leaves Redis, a tombstone takes its place. That stays until the id's retention is over, and no message
-- of it can still surface.
--
-- A tombstone is the array {cancelled, epoch, step, digest, owner, after, wait, created, finished, attempts, rung};
-- burial.lua explains `after` and `wait`. Its own two times are counted from the epoch, which keeps them short.
-- Tombstones are spread over 4,096 hashes, t:SHARD, where each takes less memory than a key of its own.
-- The sorted set `tombstones` lists the shards by when each is next to be swept. All of this is format 2.
local function shard_of(id) return redis.sha1hex(id):sub(1, 3) end

local function from_tombstone(id, packed)
  local cancelled, epoch, step, digest, owner, _, _, created, finished, attempts, rung = unpack(cmsgpack.unpack(packed))
  local r = blank(id, cancelled and 'cancelled' or 'delivered')
  r.epoch, r.step, r.digest, r.owner, r.attempts, r.rung = epoch, step, digest, owner, attempts, rung
  r.created, r.finished, r.outcome = epoch * 1000 + created, epoch + finished, cancelled and '' or 'acknowledged'
  r.buried, r.queued, r.packed = true, true, encode(r)
  return r
end

-- Returns a tombstone as a record that has ended and is marked `buried`. It must not be saved.
local function load_tombstone(id)
  local packed = redis.pcall('HGET', P .. 't:' .. shard_of(id), id)
  if not packed then return nil end
  local whole, r = pcall(from_tombstone, id, packed)
  return whole and r or nil
end

local function load_or_tombstone(id, probably_new) return load(id, probably_new) or load_tombstone(id) end

