-- Lists one page of the hosts whose line may have work. Input: skip. Results: hosts; next, the next page's skip.
local PAGE = 1000
local hosts = redis.call('ZRANGE', P .. 'lines', '-inf', now, 'BYSCORE', 'LIMIT', input.skip, PAGE)
return reply({hosts = hosts, next = #hosts == PAGE and input.skip + PAGE or 0})
