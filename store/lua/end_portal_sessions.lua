-- Forgets some of a merchant's sessions of the portal. Input: merchant. Result: more.
local listed = redis.call('ZPOPMIN', P .. 'portal-sessions:' .. input.merchant, 1000)
for i = 1, #listed, 2 do redis.call('DEL', P .. 'portal-session:' .. listed[i]) end
return reply({more = #listed > 0})
