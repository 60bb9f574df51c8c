-- Every script ends with this. One call runs it for many inputs, as a call costs more than most runs.
-- After the grace, ARGV holds each run's inputs and document in turn. A run that fails does not stop the others.
-- Once the replies are large the remaining runs are left out, and the caller asks for them again.
local MAX_REPLY_BYTES = 2 * 1024 * 1024
local replies, reply_bytes = {}, 0
for i = 2, #ARGV, 2 do
  document = ARGV[i + 1]
  local ok, result = pcall(run, cmsgpack.unpack(ARGV[i]))
  replies[i / 2] = ok and result or {err = 'ERR ' .. (result.err or result)}
  now_us = now_us + 1 -- keeps the order of creation; no run is as quick as that
  reply_bytes = reply_bytes + #replies[i / 2]
  if reply_bytes >= MAX_REPLY_BYTES then break end
end
flush()
return replies
