-- Follows chains of predecessors for some steps, and breaks each that leads back to itself. Results: freed, the ids; more.
--
-- The set `chained` has the records from which a walk is still to start. A chain can be too long for one script, so the walk
-- is kept in the key `chain-walk`. It drops a marker at strides that double, and has found a cycle when it meets that again.
local STEPS, freed = 250, {}

-- The oldest member of a cycle stops waiting, and the others follow it in their order.
local function free(id)
  local r = read(id)
  if not r or r.state ~= 'pending' or not r.after then return end
  local was = snapshot(r)
  r.after, r.held = nil, r.held == 'after' and 'busy' or r.held
  remember(r, {'', 0, now, 0, '', 0, '', '', '', false, '', 'break_cycle', ''})
  save(r, was)
  freed[#freed + 1] = id
end

-- Returns the walk one record further on, or nil once it is over.
local function step(walk)
  local r = read(walk.at)
  if r and not can_follow(walk.owner or '', r) then return nil end -- it keeps its own turn, if it has one
  redis.call('SREM', P .. 'chained', walk.at)
  if not r or r.state ~= 'pending' or not r.after then return nil end
  if r.id == walk.marker then return free(walk.oldest) end
  if walk.left == 0 then
    walk.marker, walk.stride, walk.left, walk.oldest = r.id, 2 * walk.stride, 2 * walk.stride, nil
  end
  if not walk.oldest or r.created < walk.created then walk.oldest, walk.created = r.id, r.created end
  walk.at, walk.owner, walk.left = r.after, r.owner, walk.left - 1
  return walk
end

local kept = redis.call('GET', P .. 'chain-walk')
local walk = kept and cmsgpack.unpack(kept)
local more = true
for _ = 1, STEPS do
  local start = not walk and redis.call('SRANDMEMBER', P .. 'chained')
  more = (walk or start) and true or false
  if not more then break end
  walk = step(walk or {at = start, stride = 1, left = 0})
end
if walk then
  redis.call('SET', P .. 'chain-walk', cmsgpack.pack(walk))
elseif kept then
  redis.call('DEL', P .. 'chain-walk')
end
return reply({freed = freed, more = more})
