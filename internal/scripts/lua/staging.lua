-- Changes to indexes, lines and counters wait here until flush, so that a set gets one command for all of a call's runs.
local staged, staged_lines, staged_counts, staged_sums, staged_finished = {}, {}, {}, {}, {}

-- A score of false removes the member.
local function stage(key, member, score)
  if not staged[key] then staged[key] = {} end
  staged[key][member] = score
end

-- A line's kind is 'line', 'aside' or 'follower', and each kind has a list of its lines.
local function stage_in_line(kind, name, id, start)
  local key = kind .. ':' .. name
  stage(key, id, start)
  local line = staged_lines[key] or {list = P .. kind .. 's', name = name, first = math.huge}
  staged_lines[key], line.first = line, math.min(line.first, start or math.huge)
end

local function stage_count(counter, name, change)
  if not staged_counts[counter] then staged_counts[counter] = {} end
  staged_counts[counter][name] = (staged_counts[counter][name] or 0) + change
end

-- Adds to a field of a hash.
local function stage_sum(key, field, amount)
  staged_sums[key] = staged_sums[key] or {}
  staged_sums[key][field] = (staged_sums[key][field] or 0) + amount
end

-- Lists a record that has ended for the sweeper, or the archive.
local function stage_finished(id) staged_finished[#staged_finished + 1] = string.format('%d %s', now, id) end

-- Notes that one message in the exhausted queue no longer belongs there. mend.lua decides when to remove it.
local function note_stale_exhausted()
  if not staged_sums.mend then
    if redis.call('HSETNX', P .. 'mend', 'wanted', now) == 1 then redis.call('HDEL', P .. 'mend', 'stale') end
    redis.call('HSET', P .. 'mend', 'stale_at', now)
  end
  stage_sum('mend', 'stale', 1)
end

local function flush()
  if not (next(staged) or next(staged_counts) or next(staged_sums) or next(staged_finished)) then return end -- a scan asks once for each record
  if #staged_finished > 0 then redis.call('RPUSH', P .. 'finished', unpack(staged_finished)) end
  for key, sums in pairs(staged_sums) do
    for field, amount in pairs(sums) do redis.call('HINCRBY', P .. key, field, amount) end
  end
  for counter, changes in pairs(staged_counts) do
    for name, change in pairs(changes) do count(counter, name, change) end
  end
  for key, members in pairs(staged) do
    local added, removed = {}, {}
    for member, score in pairs(members) do
      if score then
        added[#added + 1] = score
        added[#added + 1] = member
      else
        removed[#removed + 1] = member
      end
    end
    if #removed > 0 then redis.call('ZREM', P .. key, unpack(removed)) end
    if #added > 0 then redis.call('ZADD', P .. key, unpack(added)) end
  end
  for key, line in pairs(staged_lines) do
    if redis.call('EXISTS', P .. key) == 0 then
      redis.call('ZREM', line.list, line.name)
    elseif line.first < math.huge then -- the list has a time no later than each line's head; claim corrects it
      redis.call('ZADD', line.list, 'LT', line.first, line.name)
    end
  end
  staged, staged_lines, staged_counts, staged_sums, staged_finished = {}, {}, {}, {}, {}
end

