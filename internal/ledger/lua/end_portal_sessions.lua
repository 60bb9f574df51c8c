-- Forgets some of a merchant's sessions of the portal. Input: merchant. Results: ended, more.
local listed, ended = redis.call('ZPOPMIN', P .. 'portal-sessions:' .. input.merchant, 1000), 0
for i = 1, #listed, 2 do ended = ended + redis.call('DEL', P .. 'portal-session:' .. listed[i]) end
return reply({ended = ended, more = #listed > 0})
