-- Keeps how far a resealing has come. Inputs: key, progress; begins. A heartbeat deletes it if an instance seals with another key.
if input.begins or redis.call('HGET', P .. 'resealing', 'key') == input.key then
  redis.call('HSET', P .. 'resealing', 'key', input.key, 'progress', input.progress)
end
return reply({})
