-- Returns what an attempt that was made at some time still counts for in its host's failure rate.
local function recency(at)
  local HALF_LIFE = 120000
  return 0.5 ^ math.min(math.abs(now - (at or now)) / HALF_LIFE, 50)
end

