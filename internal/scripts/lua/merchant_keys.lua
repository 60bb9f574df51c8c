-- What the scripts share that keep the copy of the merchants' keys. Both of these are by merchant.
local SEALED_KEYS, KEY_VERSIONS = P .. 'merchant-keys', P .. 'merchant-key-versions'

local function latest_key_version() return tonumber(redis.call('ZRANGE', KEY_VERSIONS, -1, -1, 'WITHSCORES')[2] or 0) end

