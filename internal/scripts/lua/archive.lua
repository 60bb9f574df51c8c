-- A record that has ended is copied to a database, and a delivered or cancelled one then leaves Redis, which needs format 2.
--
-- The list `finished` has the records that are still to be copied, each as "TIME ID". The list `archived` has a receipt for
-- each group that has been: its time, and each final record's id and stamp. The hash `archive` says which database it is:
--   identity, name          as in Go's Database
--   commits                 how many the database is known to have made
--   generation              rises when the database may lack what was copied to it, which voids every stamp
--   holder, expiry          the instance whose turn it is to copy, and until when
--   since, backlog, copied  when this generation began, how many records were waiting then, and how many it has copied
--   walk                    how far the records that were already exhausted then have been listed; unset once all are
--   moved                   set once a record has left Redis
--   restored_at             when the database was last found to have gone back in time
--   lapsed                  set if records have been swept while no instance had a database

local function parse_finished(entry)
  local listed, id = string.match(entry, '^(%d+) (.*)$')
  return tonumber(listed), id
end

-- Returns a receipt's time, ids and stamps.
local function open_receipt(receipt) return cmsgpack.unpack(receipt) end

local function some_instance_archives()
  for _, packed in ipairs(redis.call('HVALS', P .. 'instances')) do
    if cmsgpack.unpack(packed).archives then return true end
  end
  return false
end

