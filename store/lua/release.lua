-- Returns records that waited aside to their hosts' lines, now that their profile or key is there.
-- Inputs: group. Result: more.
local ids = redis.call('ZRANGE', P .. 'aside:' .. input.group, 0, 249)
for _, id in ipairs(ids) do
  stage_in_line('aside', input.group, id, false) -- even one that is damaged, or it would stay at the front for ever
  local r = read(id)
  if place(r) == 'aside' then
    local was = snapshot(r)
    r.held = 'busy'
    save(r, was)
  end
end
if #ids == 0 then redis.call('ZREM', P .. 'asides', input.group) end
return reply({more = #ids > 0})
